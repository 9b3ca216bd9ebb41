#include <fmt/format.h>

#include <array>

#include "core/base/problem.hpp"
#include "core/mapping/arithmetic.hpp"
#include "core/mapping/functions.hpp"

namespace skua::mapping {
namespace {

using Takes = Function::Takes;

Value result(const Arguments& in, const Decimal& number) {
  // RapidJSON refuses a number that is beyond a double.
  if (number > Decimal(1, 300) || number < Decimal(-1, 300) || number.exponent() < -Decimal::kMaxExponent)
    in.work.fail("the result is out of range");
  return in.work.number(number);
}

Value plus(const Arguments& in) {
  if (in[0]->is_string() && in[1]->is_string()) {
    if (try_number(*in[0]) && try_number(*in[1])) {
      in.work.fail(fmt::format("{} and {} could be added or joined; use to_decimal() or concat()",
                               quoted(in.text(0)), quoted(in.text(1))));
    }
    return in.work.copy(in.work.scratch().append(in.text(0)).append(in.text(1)));
  }
  return is_blank(in[0]) || is_blank(in[1]) ? nullptr : result(in, add(in.number(0), in.number(1)));
}

template <Decimal (*kOperation)(const Decimal&, const Decimal&)>
Value division(const Arguments& in) {
  const Decimal divisor = in.number(1);
  if (divisor.coefficient() == 0) in.work.fail("the divisor is 0");
  return result(in, kOperation(in.number(0), divisor));
}

template <Rounding kRounding>
Value rounded(const Arguments& in) {
  const int64_t places = in.integer(1);
  if (places < -Decimal::kMaxDigits || places > Decimal::kMaxDigits)
    in.work.fail(fmt::format("it rounds to at most {} places", Decimal::kMaxDigits));
  return result(in, round(in.number(0), static_cast<int>(places), kRounding));
}

Value absolute(const Arguments& in) {
  const Decimal number = in.number(0);
  return result(in, number.coefficient() < 0 ? negate(number) : number);
}

Value to_decimal(const Arguments& in) { return in[0]->is_number() ? in[0] : result(in, in.number(0)); }

template <bool kLargest>
Value extreme(const Arguments& in) {
  Value best = nullptr;
  each_value(in, 0, [&](Value value) {
    if (is_blank(value)) return;
    in.work.spend(value->text.size());
    if (best == nullptr || (kLargest ? compare(*value, *best, in.work) : compare(*best, *value, in.work)) > 0)
      best = value;
  });
  return best;
}

template <bool kMean>
Value total(const Arguments& in) {
  Decimal sum;
  int64_t count = 0;
  each_value(in, 0, [&](Value value) {
    if (is_blank(value)) return;
    sum = add(sum, number_of(*value, in.work));
    ++count;
  });
  if (count == 0 && (kMean || is_blank(in[0]))) return nullptr;
  return result(in, kMean ? divide(sum, Decimal(count)) : sum);
}

constexpr auto kNumberFunctions = std::to_array<Function>({
    {"+", 2, 2, Takes::Values, plus},
    {"-", 2, 2, Takes::Numbers,
     [](const Arguments& in) { return result(in, add(in.number(0), negate(in.number(1)))); }},
    {"*", 2, 2, Takes::Numbers,
     [](const Arguments& in) { return result(in, multiply(in.number(0), in.number(1))); }},
    {"/", 2, 2, Takes::Numbers, division<divide>},
    {"%", 2, 2, Takes::Numbers, division<remainder>},
    {"round", 1, 2, Takes::Numbers, rounded<Rounding::HalfAwayFromZero>},
    {"floor", 1, 2, Takes::Numbers, rounded<Rounding::Down>},
    {"ceil", 1, 2, Takes::Numbers, rounded<Rounding::Up>},
    {"abs", 1, 1, Takes::Numbers, absolute},
    {"to_integer", 1, 1, Takes::Numbers, rounded<Rounding::TowardZero>},
    {"to_bigint", 1, 1, Takes::Numbers, rounded<Rounding::TowardZero>},
    {"to_decimal", 1, 1, Takes::Numbers, to_decimal},
    {"to_float", 1, 1, Takes::Numbers, to_decimal},
    {"min", 1, Function::kMany, Takes::ListOrValues, extreme<false>},
    {"max", 1, Function::kMany, Takes::ListOrValues, extreme<true>},
    {"sum", 1, Function::kMany, Takes::ListOrValues, total<false>},
    {"avg", 1, Function::kMany, Takes::ListOrValues, total<true>},
});

}  // namespace

Functions number_functions() { return kNumberFunctions; }

}  // namespace skua::mapping
