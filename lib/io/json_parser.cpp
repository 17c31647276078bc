#include "io/json_parser.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/parser.hpp>
#include <boost/json/stream_parser.hpp>

#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

namespace boost_json = boost::json;

boost_json::parse_options parser_options() {
  boost_json::parse_options options;
  // Copying and printing a value recurse, so the depth must be bounded.
  options.max_depth = 200;
  options.numbers = boost_json::number_precision::precise;
  options.allow_infinity_and_nan = true;
  options.allow_invalid_utf16 = true;
  options.allow_trailing_commas = true;
  return options;
}

Json converted(const boost_json::value& value) {
  if (const auto* text = value.if_string()) return std::string(*text);
  if (const auto* number = value.if_int64())
    return *number < 0 ? Json(*number) : Json(static_cast<std::uint64_t>(*number));
  if (const auto* number = value.if_uint64()) return *number;
  if (const auto* number = value.if_double()) return std::isfinite(*number) ? Json(*number) : Json();
  if (const auto* flag = value.if_bool()) return *flag;
  if (const auto* items = value.if_array()) {
    Json::array_t array;
    array.reserve(items->size());
    for (const boost_json::value& item : *items) array.push_back(converted(item));
    return array;
  }
  if (value.is_null()) return {};
  Json object = Json::object();
  for (const auto& member : value.as_object()) object[std::string(member.key())] = converted(member.value());
  return object;
}

/// `parsed` is the text before the fault, and `rest` starts with it.
[[noreturn]] void refuse_json(const boost::system::error_code& error, std::string_view parsed, std::string_view rest,
                              std::string_view where) {
  if (error == boost_json::error::too_deep) {
    bad_input("{}: JSON is nested more than {} levels deep", where, parser_options().max_depth);
  }
  const Index line_ends = std::ranges::count(parsed, '\n');
  const std::string_view found = rest.substr(0, std::min<std::size_t>(rest.find_first_of("\r\n"), 40));
  bad_input("{}: malformed JSON ({}column {}: {}{}). Mend or remove it", where,
            line_ends > 0 ? fmt::format("line {}, ", line_ends + 1) : "", parsed.size() - (parsed.rfind('\n') + 1) + 1,
            error.message(), found.empty() ? "" : fmt::format(" at `{}`", printable(found)));
}

}  // namespace

Json parse_json(std::string_view text, std::string_view where) {
  boost_json::monotonic_resource memory;
  boost_json::parser parser({}, parser_options());
  parser.reset(&memory);
  boost::system::error_code error;
  const std::size_t parsed = parser.write(text.data(), text.size(), error);
  if (error) refuse_json(error, text.substr(0, parsed), text.substr(parsed), where);
  return converted(parser.release());
}

ParsedJson parse_next_json(InputStream& input, Index max_bytes, std::string_view where) {
  boost_json::monotonic_resource memory;
  boost_json::stream_parser parser({}, parser_options());
  parser.reset(&memory);
  std::string text;
  while (!parser.done()) {
    const std::string_view ahead = input.peek();
    boost::system::error_code error;
    const std::size_t parsed = ahead.empty() ? 0 : parser.write_some(ahead.data(), ahead.size(), error);
    if (ahead.empty()) parser.finish(error);
    text += ahead.substr(0, parsed);
    input.skip(parsed);
    if (error) refuse_json(error, text, ahead.substr(parsed), where);
    if (std::ssize(text) > max_bytes) bad_input("{}: an item may have {} bytes", where, with_commas(max_bytes));
  }
  return {converted(parser.release()), std::move(text)};
}

bool has_lone_surrogate(std::string_view text) {
  boost_json::parse_options strict = parser_options();
  strict.allow_invalid_utf16 = false;
  boost::system::error_code error;
  boost_json::parse(text, error, {}, strict);
  return error.failed();
}

Json read_json(const Path& path) {
  return parse_json(read_text_file(path), path.string());
}

}  // namespace mechgraph
