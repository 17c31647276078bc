#include "base/json.hpp"

#include "base/files.hpp"
#include "base/utf8.hpp"

namespace mechgraph {
namespace {

/// Copying and printing a value recurse, so the depth must be bounded.
constexpr int max_depth = 200;

bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > max_depth) return true;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return false;
}

std::string shortened(std::string_view text) {
  constexpr std::size_t limit = 200;
  return escape_invalid_bytes(text.substr(0, limit)) + (text.size() > limit ? "..." : "");
}

}  // namespace

Json parse_json(std::string_view text, std::string_view where) {
  if (nests_too_deeply(text)) bad_input("{}: JSON is nested more than {} levels deep", where, max_depth);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // Drop the library's code for the error and, for a single line, its "line 1", which is not the file's line.
    std::string_view cause = error.what();
    const std::size_t column = text.find('\n') == std::string_view::npos ? cause.find("column") : std::string::npos;
    cause.remove_prefix(column != std::string::npos ? column : cause.find(']') + 2);
    bad_input("{}: malformed JSON ({})", where, shortened(cause));
  }
}

Json read_json(const Path& path) {
  return parse_json(read_text_file(path), path.string());
}

std::string format_json(const Json& value) {
  return value.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void write_json(const Target& target, const Json& value) {
  write_file(target, format_json(value));
}

JsonFields::JsonFields(const Json& object, std::string where) : object_(&object), where_(std::move(where)) {
  if (!object.is_object()) bad_input("{}: expected a JSON object, but found {}", where_, shortened(object.dump()));
}

bool JsonFields::has(std::string_view key) const {
  const auto found = object_->find(key);
  return found != object_->end() && !found->is_null();
}

const Json& JsonFields::at(std::string_view key) const {
  if (!has(key)) bad_input("{}: \"{}\" is missing", where_, key);
  return object_->at(key);
}

JsonFields JsonFields::object(std::string_view key) const {
  static const Json empty = Json::object();
  return {has(key) ? at(key) : empty, fmt::format("{}, {}", where_, key)};
}

Index JsonFields::integer(std::string_view key, Index min, Index max) const {
  const Json& value = at(key);
  if (!value.is_number_integer() || value.get<double>() < min || value.get<double>() > max) {
    wrong_value(key, fmt::format("it must be a whole number from {} to {}", min, max));
  }
  return value.get<Index>();
}

void JsonFields::wrong_value(std::string_view key, std::string_view reason) const {
  bad_input("{}: \"{}\" is {}, but {}", where_, key, shortened(object_->value(key, Json()).dump()), reason);
}

}  // namespace mechgraph
