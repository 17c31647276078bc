#pragma once

#include <fmt/format.h>

#include <concepts>
#include <ranges>
#include <string>

namespace mechgraph {

/// Rounds to three significant digits, so that JSON spells no more.
double rounded(double value);

/// Writes JSON as it goes. The details of a million features would take too long as a tree of values.
class JsonText {
 public:
  /// Adds text that is JSON already, such as a quoted string.
  JsonText& raw(std::string_view json) {
    if (!text_.empty() && text_.back() != '[' && text_.back() != '{' && text_.back() != ':') text_ += ',';
    text_ += json;
    return *this;
  }
  JsonText& text(const std::string& value);
  JsonText& whole(std::integral auto value) {
    const fmt::format_int digits(value);
    return raw({digits.data(), digits.size()});
  }
  /// Adds a rounded number, or null for NaN.
  JsonText& figure(double value);

  /// `name` is not escaped, and must need no escapes.
  JsonText& key(std::string_view name) {
    raw("\"").text_.append(name).append("\":");
    return *this;
  }
  JsonText& open(std::string_view bracket = "[") { return raw(bracket); }
  JsonText& close(char bracket = ']') {
    text_ += bracket;
    return *this;
  }

  /// Adds an array, and calls `add` to write each item.
  template <std::ranges::range Items, typename Add>
  JsonText& list(Items&& items, const Add& add) {  // NOLINT(cppcoreguidelines-missing-std-forward): views are not const
    open();
    for (const auto& item : items) add(item);
    return close();
  }

  const std::string& str() const { return text_; }

 private:
  std::string text_;
};

}  // namespace mechgraph
