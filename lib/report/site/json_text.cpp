#include "report/site/json_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/json.hpp"

namespace mechgraph {

double rounded(double value) {
  if (value == 0) return 0;
  const double digits = 2 - std::floor(std::log10(std::abs(value)));
  const double scale = std::pow(10, std::abs(digits));
  return digits > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

JsonText& JsonText::text(const std::string& value) {
  const bool is_plain = std::ranges::all_of(value, [](char c) { return c >= ' ' && c != '"' && c != '\\'; });
  if (!is_plain) return raw(format_json_line(value));
  raw("\"").text_.append(value).push_back('"');
  return *this;
}

JsonText& JsonText::figure(double value) {
  if (!std::isfinite(value)) return raw("null");
  std::array<char, 16> digits{};
  return raw({digits.begin(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, 3).ptr});
}

}  // namespace mechgraph
