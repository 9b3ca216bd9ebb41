#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skua::find {

enum class TokenKind : uint8_t {
  /// Only letters: stemmed, and open to typos.
  Letters,
  Number,
  /// Letters and digits, as in a model number.
  Code,
  /// Chinese, Japanese, Thai and the like.
  Unspaced,
};

/// A word, or a part of one. `KX-4410/B` is the word `kx4410b`, followed by its parts `kx`, `4410` and `b`.
struct Token {
  /// Where it stands in the text.
  uint32_t begin = 0;
  uint32_t end = 0;
  /// Where its folded form stands in the tokenizer's buffer.
  uint32_t at = 0;
  uint32_t size = 0;
  /// How many parts follow this word. 0 for a word in one piece.
  uint32_t parts = 0;
  TokenKind kind = TokenKind::Letters;
  /// Whether punctuation comes between this word and the one before.
  bool after_pause = false;

  /// Whether its parts mean something run together. Those of `1/2` do not.
  bool is_whole() const { return parts == 0 || kind != TokenKind::Number || size >= 6; }
  /// Its parts, or itself. Only for a token in its tokenizer.
  std::span<const Token> pieces() const {
    return parts == 0 ? std::span(this, 1) : std::span(this + 1, parts);
  }
};

/// Cuts text into words, and folds their case and accents. Reuse one to avoid allocation.
class Tokenizer {
 public:
  /// The tokens last until the next call. Step from word to word by `1 + parts`.
  std::span<const Token> cut(std::string_view text);
  std::string_view folded(const Token& token) const { return {folded_.data() + token.at, token.size}; }

 private:
  void read_letters();
  void read_number();
  void read_wide();
  void read_unspaced(size_t begin);
  void read_apostrophe();
  void read_connector();
  bool read_sign();
  size_t digits_at(size_t at) const;

  /// Makes the last token an open part of this kind, starting a new one at `begin` if need be.
  void open_part(TokenKind kind, size_t begin);
  void extend_part(std::string_view folded);
  void end_word();

  std::string_view text_;
  size_t at_ = 0;
  std::string folded_;
  uint32_t used_ = 0;
  std::vector<Token> tokens_;
  size_t word_start_ = 0;
  bool part_is_open_ = false;
  bool paused_ = false;
};

}  // namespace skua::find
