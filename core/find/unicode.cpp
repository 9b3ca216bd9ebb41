#include "core/find/unicode.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <libstemmer.h>
#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/translit.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/utext.h>

#include <memory>
#include <mutex>

#include "core/base/icu.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::find {
namespace {

void check(UErrorCode status) {
  if (U_FAILURE(status) != 0) throw Problem(Fault::Internal, "icu", u_errorName(status));
}

icu::UnicodeString fold_case(const icu::UnicodeString& text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFKCCasefoldInstance(status);
  check(status);
  return normalizer->normalize(text, status);
}

void strip_accents(icu::UnicodeString& text) {
  static const auto transliterator = [] {
    UErrorCode status = U_ZERO_ERROR;
    std::unique_ptr<icu::Transliterator> made(
        icu::Transliterator::createInstance("NFD; [:Mn:] Remove; NFC; Latin-ASCII", UTRANS_FORWARD, status));
    check(status);
    return made;
  }();
  // ICU does not let threads share a transliterator.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  transliterator->transliterate(text);
}

CharClass classify(UChar32 code, UScriptCode script) {
  if (code == U'’' || code == U'ʼ') return CharClass::Apostrophe;
  if (ublock_getCode(code) == UBLOCK_SPACING_MODIFIER_LETTERS) return CharClass::Ignored;
  if (code == U'‐' || code == U'‑') return CharClass::Connector;
  const uint32_t category = U_GET_GC_MASK(code);
  const bool is_kana = uscript_hasScript(code, USCRIPT_KATAKANA) != 0 || script == USCRIPT_HIRAGANA;
  const bool unspaced = is_kana || script == USCRIPT_HAN ||
                        u_getIntPropertyValue(code, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT;
  if (unspaced && (category & (U_GC_L_MASK | U_GC_M_MASK)) != 0) return CharClass::Unspaced;
  if ((category & U_GC_M_MASK) != 0) {
    // In the scripts of India a mark is a vowel, and tells words apart.
    const bool optional = script == USCRIPT_INHERITED || script == USCRIPT_ARABIC || script == USCRIPT_HEBREW;
    return optional ? CharClass::Ignored : CharClass::Letter;
  }
  if ((category & U_GC_CF_MASK) != 0) return code == U'\u200b' ? CharClass::Space : CharClass::Ignored;
  if ((category & (U_GC_L_MASK | U_GC_NL_MASK)) != 0) return CharClass::Letter;
  if ((category & U_GC_ND_MASK) != 0) return CharClass::Digit;
  return (category & U_GC_P_MASK) != 0 ? CharClass::Pause : CharClass::Space;
}

Character examine(UChar32 code) {
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(code, &status);
  Character character{classify(code, script), {}, false};
  icu::UnicodeString folded = fold_case(icu::UnicodeString(code));
  if (script == USCRIPT_LATIN || script == USCRIPT_GREEK) strip_accents(folded);
  if (character.kind == CharClass::Digit) folded = icu::UnicodeString('0' + u_charDigitValue(code));
  if (character.kind != CharClass::Ignored) character.folded = to_utf8(folded);
  if (character.folded.empty()) character.kind = CharClass::Ignored;
  character.stands_alone = script == USCRIPT_HAN || uscript_hasScript(code, USCRIPT_KATAKANA) != 0;
  return character;
}

std::string fold(std::string_view text) {
  std::string folded;
  for (size_t at = 0; at < text.size();) folded += describe(next_code_point(text, at)).folded;
  return folded;
}

}  // namespace

char32_t next_code_point(std::string_view text, size_t& at) {
  UChar32 code = 0;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  U8_NEXT_OR_FFFD(bytes, at, text.size(), code);
  return static_cast<char32_t>(code);
}

void append_code_point(std::string& out, char32_t code) {
  icu::UnicodeString(static_cast<UChar32>(code)).toUTF8String(out);
}

const Character& describe(char32_t code) {
  constexpr size_t kMaxRemembered = 1 << 15;
  thread_local absl::flat_hash_map<uint32_t, Character> known;
  if (const auto found = known.find(code); found != known.end()) return found->second;
  if (known.size() >= kMaxRemembered) known.clear();
  return known[code] = examine(static_cast<UChar32>(code));
}

std::vector<size_t> word_ends(std::string_view run) {
  thread_local const auto breaker = [] {
    UErrorCode status = U_ZERO_ERROR;
    std::unique_ptr<icu::BreakIterator> made(icu::BreakIterator::createWordInstance("", status));
    check(status);
    return made;
  }();
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUTextPointer text(
      utext_openUTF8(nullptr, run.data(), static_cast<int64_t>(run.size()), &status));
  breaker->setText(text.getAlias(), status);
  check(status);
  std::vector<size_t> ends;
  for (int32_t end = breaker->next(); end != icu::BreakIterator::DONE; end = breaker->next()) {
    ends.push_back(end);
  }
  return ends;
}

std::string normalize(std::string_view text) { return to_utf8(fold_case(from_utf8(text))); }

std::string lower_case(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) return absl::AsciiStrToLower(as_absl(text));
  return to_utf8(from_utf8(text).toLower(icu::Locale::getRoot()));
}

int compare_texts(std::string_view left, std::string_view right) {
  size_t at = 0;
  const size_t common = std::min(left.size(), right.size());
  for (; at < common && absl::ascii_isascii(left[at]) && absl::ascii_isascii(right[at]); ++at) {
    const int order = absl::ascii_tolower(left[at]) - absl::ascii_tolower(right[at]);
    if (order != 0) return order;
  }
  const int order = fold(left.substr(at)).compare(fold(right.substr(at)));
  return order != 0 ? order : left.compare(right);
}

std::string_view stem(std::string_view word, std::string_view language) {
  using Stemmer = std::unique_ptr<sb_stemmer, decltype([](sb_stemmer* s) { sb_stemmer_delete(s); })>;
  thread_local absl::flat_hash_map<std::string, Stemmer> stemmers;
  std::string code = lower_case(language.empty() ? "en" : language.substr(0, language.find_first_of("-_")));
  if (code == "nb" || code == "nn") code = "no";
  if (code.size() > 3) return word;
  auto found = stemmers.find(code);
  if (found == stemmers.end()) found = stemmers.emplace(code, sb_stemmer_new(code.c_str(), "UTF_8")).first;
  sb_stemmer* stemmer = found->second.get();
  if (stemmer == nullptr) return word;
  const sb_symbol* result = sb_stemmer_stem(stemmer, reinterpret_cast<const sb_symbol*>(word.data()),
                                            static_cast<int>(word.size()));
  if (result == nullptr) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(result), static_cast<size_t>(sb_stemmer_length(stemmer))};
}

}  // namespace skua::find
