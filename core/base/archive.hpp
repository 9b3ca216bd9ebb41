#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "core/base/bytes.hpp"

namespace skua {

// A stored struct lists its fields once, for writing and reading alike:
//     static void fields(auto& self, auto& archive) { archive(self.a, self.b); }
// The order of the fields is the stored format.

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}
  void operator()(const auto&... values) { (put(values), ...); }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_same_v<T, Digest>) {
      put_digest(out_, value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      put_text(out_, value);
    } else if constexpr (std::is_signed_v<T>) {
      put_signed(out_, value);
    } else if constexpr (std::is_scalar_v<T>) {
      put_varint(out_, static_cast<uint64_t>(value));
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else if constexpr (requires { value.size(); }) {
      put_varint(out_, value.size());
      for (const auto& element : value) put(element);
    } else {
      T::fields(value, *this);
    }
  }

  std::string& out_;
};

/// A string_view that it reads points into the input.
class Decoder {
 public:
  explicit Decoder(ByteReader& in) : in_(in) {}
  void operator()(auto&... values) { (get(values), ...); }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (std::is_same_v<T, Digest>) {
      value = read_digest(in_);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      value = in_.text();
    } else if constexpr (std::is_signed_v<T>) {
      value = static_cast<T>(in_.signed_varint());
    } else if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(in_.varint());
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (uint64_t left = in_.varint(); left > 0; --left) get(value[next<typename T::key_type>()]);
    } else if constexpr (requires { value.size(); }) {
      for (uint64_t left = in_.varint(); left > 0; --left)
        value.insert(value.end(), next<typename T::value_type>());
    } else {
      T::fields(value, *this);
    }
  }

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  ByteReader& in_;
};

std::string encode(const auto& value) {
  std::string bytes;
  Encoder{bytes}(value);
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value{};
  ByteReader in(bytes);
  Decoder{in}(value);
  return value;
}

}  // namespace skua
