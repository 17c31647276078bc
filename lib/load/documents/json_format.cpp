#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "io/lines.hpp"
#include "load/documents/document_formats.hpp"
#include "load/documents/record.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view white_space = " \t\r\n";

bool has_numbers_as_keys(const Json& object) {
  if (!object.is_object() || object.empty()) return false;
  return std::ranges::all_of(object.get_ref<const Json::object_t&>(),
                             [](const auto& item) { return parse_integer(item.first).has_value(); });
}

/// The `orient` with which pandas's to_json writes a whole table as this one object. Empty for any other value.
std::string_view pandas_orient(const Json& value) {
  if (!value.is_object() || value.empty()) return "";
  if (std::ranges::all_of(value, has_numbers_as_keys)) return "columns";
  if (has_numbers_as_keys(value)) return "index";
  if (!value.contains("data") || !value["data"].is_array()) return "";
  if (value.contains("columns")) return "split";
  return value.contains("schema") ? "table" : "";
}

/// `text` is what the record was parsed from.
CorpusDocument json_document(Json record, std::string_view text, const DocumentOptions& options,
                             const std::string& where) {
  try {
    const RecordLayout layout =
        record.is_object() ? require_layout(record, options, where) : RecordLayout{.parts = std::vector<FieldPath>(1)};
    CorpusDocument document = document_in(record, layout, options, where);
    document.was_mended = document.text.find("\uFFFD") != std::string::npos && has_lone_surrogate(text);
    return document;
  } catch (const InputError&) {
    const std::string_view orient = pandas_orient(record);
    if (orient.empty()) throw;
    bad_input(
        "{} is a whole table in one object, as pandas's to_json writes it with orient=\"{}\"{}. Save it with "
        "to_json(path, orient=\"records\", lines=True)",
        where, orient, orient == "columns" ? ", its default" : "");
  }
}

/// Returns the next byte.
int skip_any_of(InputStream& input, std::string_view bytes) {
  int c = input.sgetc();
  while (c != EOF && bytes.find(static_cast<char>(c)) != std::string_view::npos) c = input.snextc();
  return c;
}

DocumentFormat values_format(InputStream& input, const DocumentOptions& options, bool is_array) {
  return {[&input, &options, is_array, item = Index{0}, is_closed = false]() mutable -> std::optional<CorpusDocument> {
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
    ParsedJson parsed = parse_next_json(input, max_record_bytes, where);
    // The parser takes only the white space in its buffer, and a position must not depend on that.
    skip_any_of(input, white_space);
    return json_document(std::move(parsed.value), parsed.text, options, where);
  }};
}

std::string_view first_line(std::string_view text) {
  return trim(text.substr(0, text.find_first_of("\r\n")));
}

}  // namespace

DocumentFormat json_format(InputStream& input, const DocumentOptions& options) {
  const std::string_view start = trim(input.peek());
  const std::string_view inside = start.empty() ? start : trim(start.substr(1));
  // A list of numbers is one document, and so is a list of messages.
  const bool starts_with_chat = inside.starts_with(R"({"role")") || inside.starts_with(R"({"from")");
  if (start.starts_with('[') && inside.find_first_of("-0123456789") != 0 &&
      !(starts_with_chat && first_line(start).ends_with(']'))) {
    skip_any_of(input, white_space);
    input.sbumpc();
    return values_format(input, options, true);
  }
  if (first_line(start).size() == 1) return values_format(input, options, false);
  return {[&options, lines = LineReader(input, max_record_bytes)]() mutable -> std::optional<CorpusDocument> {
            const std::optional<Line> line = lines.next();
            if (!line || line->text.empty()) return std::nullopt;
            const std::string where = line->where();
            return json_document(parse_json(line->text, where), line->text, options, where);
          },
          true};
}

bool starts_with_json_record(std::string_view start, const DocumentOptions& options) try {
  start = trim(start);
  const std::string_view line = first_line(start);
  if (!line.starts_with('{') && !line.starts_with('[')) return false;
  // A text may begin with a line such as [1].
  if (const std::string_view rest = trim(start.substr(line.size())); !rest.empty() && rest.front() != line.front())
    return false;
  if (line.starts_with('[')) return parse_ids(line).value_or(std::vector<Index>()).size() > 1;
  // The line may be longer than what is in sight.
  if (line.starts_with(R"({"text":)") || line.starts_with(R"({"input_ids":)")) return true;
  return find_layout(parse_json(line, ""), options).has_value();
} catch (const InputError&) {
  return false;
}

}  // namespace mechgraph
