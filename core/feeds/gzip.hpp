#pragma once

#include <functional>
#include <memory>
#include <string_view>

// One gzip member, as a stream. ISA-L does the work, since zlib would take most of a snapshot's time.

namespace skua::feeds {

using TakeBytes = std::function<void(std::string_view)>;

class Deflater {
 public:
  explicit Deflater(TakeBytes take);
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater();

  void add(std::string_view text, bool is_last);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Each call throws a Problem (Damaged) if the data is.
class Inflater {
 public:
  explicit Inflater(TakeBytes take);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  void add(std::string_view bytes);
  void finish() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skua::feeds
