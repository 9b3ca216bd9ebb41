#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>

#include "adapters/files/input.hpp"
#include "core/base/problem.hpp"

struct XML_ParserStruct;

namespace skua::files {

/// Streams a document through Expat, which fetches no external entity and bounds the growth of the others.
class XmlReader {
 public:
  virtual ~XmlReader() = default;

  /// Gives the problem with the document, if it is malformed or cut off. Throws what a handler throws.
  std::optional<Problem> parse(Input& input);

 protected:
  struct Element {
    /// As it is written, with its prefix.
    std::string_view qualified;
    const char** attributes;

    std::string_view name() const { return qualified.substr(qualified.find(':') + 1); }
    /// By its name without a prefix. Empty if it is absent.
    std::string_view attribute(std::string_view wanted) const;
  };

  virtual void on_start(const Element& element) = 0;
  /// `text` is what stood since the last tag.
  virtual void on_end(std::string_view name, std::string_view text) = 0;

  void stop();
  uint64_t line() const { return line_; }
  double progress() const { return progress_; }
  /// The text before the element that is starting.
  std::string_view text_before() const { return text_; }

 private:
  void guarded(const auto& work);

  XML_ParserStruct* parser_ = nullptr;
  std::string text_;
  std::exception_ptr thrown_;
  bool is_stopped_ = false;
  uint64_t line_ = 0;
  double progress_ = 0;
};

}  // namespace skua::files
