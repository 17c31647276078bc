#include "load/documents/record.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "io/utf8.hpp"
#include "load/documents/chat.hpp"
#include "load/text/unicode_forms.hpp"

namespace mechgraph {
namespace {

/// pandas makes floats of a column that has a null.
bool is_whole(const Json& id) {
  return id.is_number_integer() ||
         (id.is_number() && id == std::trunc(id.get<double>()) && std::abs(id.get<double>()) < 0x1p53);
}

/// Whether a text is messages as JSON writes them, with the quote ", or as Python prints them, with '.
bool looks_like_messages(std::string_view text, char quote) {
  const auto has_key = [&](const char* key) {
    return text.find(fmt::format("{0}{1}{0}:", quote, key)) != std::string_view::npos;
  };
  const std::string_view inside = text.substr(std::min(text.find_first_not_of("[ \n"), text.size()));
  return inside.starts_with(std::string{'{', quote}) &&
         ((has_key("role") && has_key("content")) || (has_key("from") && has_key("value")));
}

/// Parses a list of ids that a table's cell, or a careless export, has as a string.
void restore_ids(Json& value, const std::string& name, std::string_view where) {
  if (!value.is_string()) return;
  const std::string text = value;
  const std::optional<std::vector<Index>> ids = parse_ids(text);
  if (!ids) {
    bad_input("{}: {} must be a list of whole numbers, but is {:?}. Save the lists whole, as JSON Lines or Parquet",
              where, name, shortened(text, 60));
  }
  value = trim(text).empty() ? Json() : Json(*ids);
}

/// Parses messages that are stored as a string. Any other string stays as it is.
void restore_messages(Json& value, const std::string& name, std::string_view where) {
  if (!value.is_string()) return;
  const std::string text = value;
  if (looks_like_messages(text, '\'')) {
    bad_input(
        "{}: {} holds messages as Python prints them, which is what pandas's to_csv writes, and is not JSON. Save the "
        "table with to_json(path, orient=\"records\", lines=True) or to_parquet(path)",
        where, name);
  }
  if (looks_like_messages(text, '"') || (names_chat(name) && trim(text).starts_with('[')))
    value = parse_json(text, fmt::format("{}, {}", where, name));
}

CorpusDocument masked_row(const Json& ids, const Json& mask, const DocumentOptions& options, std::string_view where) {
  const auto is_on = [](const Json& flag) { return flag == 1 || flag == true; };
  const auto is_flag = [&](const Json& flag) { return is_on(flag) || flag == 0 || flag == false; };
  if (!mask.is_null() && (!mask.is_array() || mask.size() != ids.size() || !std::ranges::all_of(mask, is_flag))) {
    bad_input("{}: attention_mask must have a 0 or a 1 for each of the {} ids. Tokenise the row again", where,
              ids.size());
  }
  std::vector<TokenId> kept;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (mask.is_null() || is_on(mask[i])) kept.push_back(checked_id(ids[i].get<Index>(), options.vocabulary, where));
  }
  if (mask.is_null()) return row_of(kept, options);
  const Index padding = std::ssize(ids) - std::ssize(kept);
  return {.ids = std::move(kept), .kind = CorpusDocument::Kind::row, .padding = padding};
}

/// A tokenizer that returns tensors gives a batch of one row.
Json& unbatched(Json& list) {
  return list.is_array() && list.size() == 1 && list[0].is_array() ? list[0] : list;
}

/// An empty line parts two fields, except that an answer continues a field named prompt, as in TRL.
CorpusDocument joined_text(Json& record, const RecordLayout& layout) {
  CorpusDocument document;
  std::string_view separator;
  for (const FieldPath& field : layout.parts) {
    Json& value = value_at(record, field);
    if (value.is_null() || value.get_ref<const std::string&>().empty()) continue;
    auto& text = value.get_ref<std::string&>();
    document.text = document.text.empty() ? std::move(text) : document.text.append(separator) + text;
    if (layout.parts.size() > 1) separator = field_name(field) == "prompt" ? "" : "\n\n";
  }
  // Only a chat has a turn for the system.
  static_assert(dialogue_fields[0] == "system");
  if (layout.system) {
    const Json& system = value_at(record, *layout.system);
    document.unread_fields[0] = system.is_string() && system != Json("");
  }
  return document;
}

[[noreturn]] void refuse_document(const Json& value, const FieldPath& field, bool may_be_ids, std::string_view where) {
  bad_input(
      "{}: a document must be a string{} or a list of messages, but {}is {}. Name another field with "
      "--corpus.text-field",
      where, may_be_ids ? ", a list of token ids" : "", field.empty() ? "" : fmt::format("{} ", fmt::join(field, ".")),
      shortened(format_json_line(value), 100));
}

CorpusDocument document_of(Json& record, const RecordLayout& layout, const DocumentOptions& options,
                           std::string_view where) {
  // Where a format has lists, a string in a field such as output is a text, whatever it looks like.
  if (layout.answer && layout.has_only_strings)
    restore_messages(value_at(record, *layout.answer), field_name(*layout.answer), where);
  const bool may_be_ids = layout.parts.size() == 1 && !layout.is_instruction;
  bool is_chat = layout.is_instruction;
  for (const FieldPath& field : layout.parts) {
    Json& value = value_at(record, field);
    const std::string name = field_name(field);
    if (names_ids(name)) restore_ids(value, name, where);
    if (names_chat(name) || (names_dialogue(name) && layout.has_only_strings)) restore_messages(value, name, where);
    if (value.is_null() || value.is_string()) continue;
    if (const Json& ids = unbatched(value); may_be_ids && ids.is_array() && std::ranges::all_of(ids, is_whole)) {
      Json mask = layout.attention_mask ? std::move(value_at(record, *layout.attention_mask)) : Json();
      restore_ids(mask, "attention_mask", where);
      return masked_row(ids, unbatched(mask), options, where);
    }
    if (!holds_messages(value)) refuse_document(value, field, may_be_ids, where);
    is_chat = true;
  }
  return is_chat ? chat_in(record, layout, options, where) : joined_text(record, layout);
}

std::string label_of(const Json& value, const std::string& name, const RecordLayout& layout,
                     const DocumentOptions& options, std::string_view where) {
  if (value.is_null()) return "";
  std::string text = value.is_string() ? value.get<std::string>() : format_json_line(value);
  if (!value.is_string() && is_whole(value)) text = std::to_string(value.get<Index>());
  if (value.is_structured() || std::ssize(text) > max_label_bytes || !is_utf8(text)) {
    bad_input(
        "{}: a label must be one number, or UTF-8 text of at most {} bytes, but {} is {}. Check --corpus.label-field",
        where, with_commas(max_label_bytes), name, shortened(printable(text), 60));
  }
  // Beside a prompt it may name a token, whose spaces and bytes all count.
  if (options.reads_prompts()) return text;
  std::string_view label = trim(text);
  // pandas writes the whole numbers of a column that has a gap as 2021.0.
  if (layout.has_only_strings && label.ends_with(".0") && parse_integer(label.substr(0, label.size() - 2)))
    label.remove_suffix(2);
  return to_nfc(label);
}

}  // namespace

CorpusDocument document_in(Json& record, const RecordLayout& layout, const DocumentOptions& options,
                           std::string_view where) {
  std::vector<std::string> labels(options.label_fields.size());
  for (std::size_t i = 0; i < layout.labels.size(); ++i) {
    if (const std::optional<FieldPath>& field = layout.labels[i])
      labels[i] = label_of(value_at(record, *field), options.label_fields[i], layout, options, where);
  }
  CorpusDocument document = document_of(record, layout, options, where);
  document.labels = std::move(labels);
  document.unread_fields |= layout.unread;
  document.is_from_field = !layout.parts.front().empty();
  return document;
}

}  // namespace mechgraph
