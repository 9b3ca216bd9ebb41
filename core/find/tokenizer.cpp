#include "core/find/tokenizer.hpp"

#include <algorithm>
#include <array>

#include "core/find/unicode.hpp"

namespace skua::find {
namespace {

/// Bytes outside ASCII count as Unspaced here, which sends them to `read_wide`.
constexpr auto kByteClasses = [] {
  std::array<CharClass, 256> classes{};
  std::fill(classes.begin() + 128, classes.end(), CharClass::Unspaced);
  for (char letter = 'a'; letter <= 'z'; ++letter) classes[letter] = classes[letter - 32] = CharClass::Letter;
  for (char digit = '0'; digit <= '9'; ++digit) classes[digit] = CharClass::Digit;
  for (const char mark : std::string_view(",;:()[]{}|!?+\n")) classes[mark] = CharClass::Pause;
  for (const char mark : std::string_view("-/._&")) classes[mark] = CharClass::Connector;
  classes['\''] = CharClass::Apostrophe;
  return classes;
}();

CharClass class_at(std::string_view text, size_t at) {
  return at < text.size() ? kByteClasses[static_cast<uint8_t>(text[at])] : CharClass::Space;
}

}  // namespace

[[gnu::flatten]] std::span<const Token> Tokenizer::cut(std::string_view text) {
  text_ = text;
  at_ = used_ = word_start_ = 0;
  part_is_open_ = paused_ = false;
  tokens_.clear();
  // There is always room for the rest of the text, so ASCII is copied without a check.
  if (folded_.size() < text.size()) folded_.resize(text.size());
  while (at_ < text.size()) {
    const CharClass kind = class_at(text, at_);
    if (kind == CharClass::Letter) {
      read_letters();
    } else if (kind == CharClass::Digit) {
      read_number();
    } else if (kind == CharClass::Unspaced) {
      read_wide();
    } else {
      ++at_;
      if (kind == CharClass::Apostrophe) {
        read_apostrophe();
      } else if (kind == CharClass::Connector) {
        read_connector();
      } else if (!(part_is_open_ && (text[at_ - 1] == '+' || text[at_ - 1] == '#') && read_sign())) {
        end_word();
        paused_ |= kind == CharClass::Pause;
      }
    }
  }
  end_word();
  return tokens_;
}

void Tokenizer::open_part(TokenKind kind, size_t begin) {
  if (part_is_open_ && tokens_.back().kind == kind) return;
  Token& token = tokens_.emplace_back();
  token.begin = begin;
  token.at = used_;
  token.kind = kind;
  token.after_pause = paused_;
  paused_ = false;
  part_is_open_ = true;
}

void Tokenizer::extend_part(std::string_view folded) {
  const size_t needed = used_ + folded.size() + (text_.size() - at_);
  if (folded_.size() < needed) folded_.resize(needed);
  std::ranges::copy(folded, folded_.data() + used_);
  used_ += folded.size();
  tokens_.back().size += folded.size();
  tokens_.back().end = at_;
}

void Tokenizer::read_letters() {
  open_part(TokenKind::Letters, at_);
  const std::string_view text = text_;
  char* out = folded_.data() + used_;
  size_t end = at_;
  for (; class_at(text, end) == CharClass::Letter; ++end) *out++ = static_cast<char>(text[end] | 0x20);
  used_ += end - at_;
  tokens_.back().size += end - at_;
  tokens_.back().end = at_ = end;
}

size_t Tokenizer::digits_at(size_t at) const {
  size_t end = at;
  while (class_at(text_, end) == CharClass::Digit) ++end;
  return end - at;
}

void Tokenizer::read_number() {
  // `2.5`, `2,5` and `1,500` are one number each. Inside a code, the same marks only separate its parts.
  const size_t begin = at_;
  const bool is_quantity = !part_is_open_ && digits_at(at_) <= 3;
  const auto take = [this](size_t skipped, size_t count) {
    at_ += skipped + count;
    extend_part(text_.substr(at_ - count, count));
  };
  const auto digits_after = [this](char mark) {
    return at_ < text_.size() && text_[at_] == mark ? digits_at(at_ + 1) : 0;
  };
  open_part(TokenKind::Number, at_);
  take(0, digits_at(at_));
  if (!is_quantity) return;
  const bool is_below_one = text_[begin] == '0';
  while (!is_below_one && digits_after(',') == 3) take(1, 3);
  size_t fraction = digits_after('.');
  if (const size_t digits = digits_after(','); digits > 0 && digits <= 3) {
    // `8,10,12` is a list.
    const size_t end = at_ + 1 + digits;
    const bool follows_one = begin > 1 && text_[begin - 1] == ',' && digits_at(begin - 2) > 0;
    const bool leads_on =
        end < text_.size() && (text_[end] == ',' || text_[end] == '.') && digits_at(end + 1) > 0;
    if (!follows_one && !leads_on) fraction = digits;
  }
  if (fraction == 0) return;
  const bool is_zero = text_.substr(at_ + 1, fraction).find_first_not_of('0') == std::string_view::npos;
  if (is_zero && fraction < 3) {
    take(fraction + 1, 0);
  } else {
    extend_part(".");
    take(1, fraction);
  }
}

/// The signs in `C++` and `F#` are a part of the word, unlike those in `item#5` or `salt+pepper`.
bool Tokenizer::read_sign() {
  const size_t begin = at_ - 1;
  const Token& before = tokens_.back();
  const size_t end = std::min(text_.find_first_not_of(text_[begin], begin), text_.size());
  const bool belongs = text_[begin] == '+' ? end - begin > 1 : before.size == 1 && digits_at(end) == 0;
  if (before.kind != TokenKind::Letters || !belongs) return false;
  open_part(TokenKind::Code, begin);
  at_ = end;
  extend_part(text_.substr(begin, end - begin));
  return true;
}

void Tokenizer::read_connector() {
  const bool joins = part_is_open_ && class_at(text_, at_) != CharClass::Space;
  part_is_open_ = false;
  if (joins) return;
  end_word();
  paused_ = true;
}

void Tokenizer::read_apostrophe() {
  const bool possessive = part_is_open_ && at_ < text_.size() && (text_[at_] | 0x20) == 's' &&
                          class_at(text_, at_ + 1) != CharClass::Letter;
  if (!possessive) part_is_open_ = false;
}

[[gnu::noinline]] void Tokenizer::read_wide() {
  const size_t begin = at_;
  const Character& character = describe(next_code_point(text_, at_));
  switch (character.kind) {
    case CharClass::Letter:
    case CharClass::Digit:
      open_part(character.kind == CharClass::Digit ? TokenKind::Number : TokenKind::Letters, begin);
      extend_part(character.folded);
      break;
    case CharClass::Unspaced: read_unspaced(begin); break;
    case CharClass::Apostrophe: read_apostrophe(); break;
    case CharClass::Connector: read_connector(); break;
    case CharClass::Ignored:
      if (part_is_open_) tokens_.back().end = at_;
      break;
    case CharClass::Space:
    case CharClass::Pause:
      end_word();
      paused_ |= character.kind == CharClass::Pause;
      break;
  }
}

/// A dictionary may cut a query and a text at different places, so a word's characters are its parts.
void Tokenizer::read_unspaced(size_t begin) {
  end_word();
  size_t run_end = at_;
  for (size_t next = at_; next < text_.size(); run_end = next) {
    if (describe(next_code_point(text_, next)).kind != CharClass::Unspaced) break;
  }
  size_t word_begin = begin;
  for (const size_t end : word_ends(text_.substr(begin, run_end - begin))) {
    at_ = begin + end;
    const std::string word = normalize(text_.substr(word_begin, at_ - word_begin));
    const bool same_places = word.size() == at_ - word_begin;
    for (size_t from = 0, to = 0; from < word.size(); from = to) {
      const bool alone = describe(next_code_point(word, to)).stands_alone;
      part_is_open_ &= !alone;
      open_part(TokenKind::Unspaced, word_begin + (same_places ? from : 0));
      extend_part(std::string_view(word).substr(from, to - from));
      if (same_places) tokens_.back().end = word_begin + to;
      part_is_open_ = !alone;
    }
    end_word();
    word_begin = at_;
  }
}

void Tokenizer::end_word() {
  part_is_open_ = false;
  if (const size_t parts = tokens_.size() - word_start_; parts > 1) {
    Token word = tokens_[word_start_];
    word.end = tokens_.back().end;
    word.size = used_ - word.at;
    word.parts = parts;
    const auto first = tokens_.begin() + static_cast<ptrdiff_t>(word_start_);
    if (std::any_of(first, tokens_.end(), [&](const Token& part) { return part.kind != word.kind; })) {
      word.kind = TokenKind::Code;
    }
    tokens_.insert(first, word);
  }
  word_start_ = tokens_.size();
}

}  // namespace skua::find
