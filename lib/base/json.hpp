#pragma once

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/types.hpp"
#include "base/writing.hpp"

// Instantiated once in json.cpp, so that other files compile faster.
extern template class nlohmann::basic_json<>;

namespace mechgraph {

using Json = nlohmann::json;

std::string format_json(const Json& value);
/// JSON on one line, without a line end. A byte that is not UTF-8 becomes U+FFFD.
std::string format_json_line(const Json& value);
void write_json(const Target& target, const Json& value);

/// A JSON object from someone else's file: a missing key or a wrong type is bad input that names the file and the key.
class JsonFields {
 public:
  /// `object` must outlive this view.
  JsonFields(const Json& object, std::string where);

  const Json& json() const { return *object_; }
  const std::string& where() const { return where_; }

  /// Null counts as absent.
  bool has(std::string_view key) const;
  const Json& at(std::string_view key) const;
  /// The object under `key`; an empty one if there is none.
  JsonFields object(std::string_view key) const;
  /// A whole number in [min, max].
  Index integer(std::string_view key, Index min, Index max) const;

  template <typename T>
  T get(std::string_view key) const {
    if (!numbers_fit<T>(at(key))) wrong_value(key, "a number must be whole where it counts, and not that large");
    try {
      return at(key).get<T>();
    } catch (const Json::type_error&) {
      wrong_value(key, "that is the wrong type");
    }
  }
  template <typename T>
  T get(std::string_view key, const T& fallback) const {
    return has(key) ? get<T>(key) : fallback;
  }

  [[noreturn]] void wrong_value(std::string_view key, std::string_view reason) const;

 private:
  /// Whether the numbers in `value` fit T. nlohmann's `get` would silently narrow them.
  template <typename T>
  static bool numbers_fit(const Json& value) {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      if (!value.is_number()) return true;  // `get` reports the wrong type
      const auto number = value.get<long double>();
      return number >= std::numeric_limits<T>::lowest() && number <= std::numeric_limits<T>::max() &&
             (std::is_floating_point_v<T> || number == std::floor(number));
    } else if constexpr (requires { typename T::mapped_type; }) {
      return std::ranges::all_of(value, numbers_fit<typename T::mapped_type>);
    } else if constexpr (requires { typename T::traits_type; } || std::is_same_v<T, Json> || std::is_same_v<T, bool>) {
      return true;
    } else {
      return std::ranges::all_of(value, numbers_fit<typename T::value_type>);
    }
  }

  const Json* object_;
  std::string where_;
};

}  // namespace mechgraph
