#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Whether the byte starts a UTF-8 character.
bool starts_character(unsigned char byte);
Index count_characters(std::string_view text);
/// At most `characters` characters of the text. If it is cut, the last is an ellipsis.
std::string shortened(std::string_view text, Index characters);

/// Writes each character by which text could steer a terminal as <U+001B>. Line feeds and tabs stay.
std::string without_controls(std::string_view text);

/// The whole of `text` as a number.
std::optional<Index> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

/// 78749 as "78,749".
std::string with_commas(Index number);

/// The candidate that `word` most likely misspells, as a sentence to append to an error; empty when none is close.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

/// Orders runs of digits by value: "part-2" before "part-10".
bool natural_less(const std::string& a, const std::string& b);

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

}  // namespace mechgraph
