#include <fmt/ranges.h>

#include "base/json.hpp"
#include "base/lines.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"
#include "text/document_formats.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view white_space = " \t\r\n";

Json& text_of(Json& record, const std::string& field, const std::string& where) {
  if (record.contains(field)) return record[field];
  for (const std::string& wanted : {lower_case(field), std::string("input_ids")}) {
    for (const auto& item : record.items()) {
      if (lower_case(trim(item.key())) == wanted) return item.value();
    }
  }
  std::vector<std::string> keys;
  for (const auto& item : record.items()) {
    if (keys.size() < 20) keys.push_back(item.key().substr(0, 50));
  }
  bad_input("{}: there is no field \"{}\", only {}. Name the text's field with --corpus.text-field", where, field,
            keys);
}

/// A record is a text, a list of ids, null, or an object with one of those in its field.
Document document_of(std::string_view json, const DocumentOptions& options, const std::string& where) {
  Json record = parse_json(json, where);
  Json& value = record.is_object() ? text_of(record, options.text_field, where) : record;
  if (value.is_null()) return {};
  if (value.is_string()) return {std::move(value.get_ref<std::string&>())};
  if (!value.is_array() || !std::ranges::all_of(value, &Json::is_number_integer)) {
    bad_input("{}: a document must be a string or a list of token ids, but is {}", where,
              escape_invalid_bytes(value.dump().substr(0, 100)));
  }
  Document document;
  for (const Json& id : value) document.ids.push_back(checked_id(id.get<Index>(), options, where));
  return document;
}

/// Returns the next byte.
int skip_any_of(InputStream& input, std::string_view bytes) {
  int c = input.sgetc();
  while (c != EOF && bytes.find(static_cast<char>(c)) != std::string_view::npos) c = input.snextc();
  return c;
}

/// The text of the next value. Only its end is found here; the parser checks it.
std::string cut_value(InputStream& input, const std::string& where) {
  std::string text;
  Index depth = 0;
  bool in_string = false;
  for (int c = input.sbumpc(); c != EOF; c = input.sbumpc()) {
    if (std::ssize(text) > max_record_bytes) {
      bad_input("{}: an item may have {} bytes", where, with_commas(max_record_bytes));
    }
    text += static_cast<char>(c);
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') text += static_cast<char>(input.sbumpc());
      continue;
    }
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    if (depth <= 0 && (c == '"' || c == ']' || c == '}' || input.sgetc() == ',' || input.sgetc() == ']')) break;
  }
  return text;
}

DocumentFormat values_format(InputStream& input, const DocumentOptions& options, bool is_array) {
  return {[&input, options, is_array, item = Index{0}, is_closed = false]() mutable -> std::optional<Document> {
    const std::string name = input.path().string();
    const int next = skip_any_of(input, " \t\r\n,");
    if (next == EOF && is_array && !is_closed) bad_input("{} is truncated: its array is never closed", name);
    if (next == EOF) return std::nullopt;
    if (next == ']' && is_array) {
      is_closed = true;
      input.sbumpc();
      if (skip_any_of(input, white_space) != EOF) bad_input("{} goes on after its array", name);
      return std::nullopt;
    }
    const std::string where = fmt::format("{}, item {}", name, ++item);
    return document_of(cut_value(input, where), options, where);
  }};
}

}  // namespace

DocumentFormat json_format(InputStream& input, const DocumentOptions& options) {
  const std::string_view start = trim(input.peek());
  const std::string_view inside = start.empty() ? start : trim(start.substr(1));
  // A list of numbers is one document.
  if (start.starts_with('[') && inside.find_first_of("-0123456789") != 0) {
    skip_any_of(input, white_space);
    input.sbumpc();
    return values_format(input, options, true);
  }
  if (trim(start.substr(0, start.find_first_of("\r\n"))).size() == 1) return values_format(input, options, false);
  return {[options, lines = LineReader(input, max_record_bytes)]() mutable -> std::optional<Document> {
            const std::optional<Line> line = lines.next();
            if (!line || line->text.empty()) return std::nullopt;
            return document_of(line->text, options, line->where());
          },
          true};
}

}  // namespace mechgraph
