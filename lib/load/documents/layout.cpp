#include "load/documents/layout.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// Turns "Input Ids" into input_ids.
std::string plain_name(std::string_view name) {
  return replace_all(lower_case(trim(name)), " ", "_");
}

std::optional<std::string> key_like(const Json& object, std::string_view name) {
  if (!object.is_object()) return std::nullopt;
  if (object.contains(name)) return std::string(name);
  for (const auto& item : object.items()) {
    if (plain_name(item.key()) == plain_name(name)) return item.key();
  }
  return std::nullopt;
}

/// A key may have dots of its own. The path ends early at a null.
std::optional<FieldPath> find_field(const Json& record, std::string_view name) {
  if (const std::optional<std::string> key = key_like(record, name)) return FieldPath{*key};
  for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    const std::optional<std::string> key = key_like(record, name.substr(0, dot));
    if (!key) continue;
    std::optional<FieldPath> rest =
        record[*key].is_null() ? FieldPath() : find_field(record[*key], name.substr(dot + 1));
    if (!rest) continue;
    rest->insert(rest->begin(), *key);
    return rest;
  }
  return std::nullopt;
}

void list_fields(const Json& record, const std::string& prefix, std::vector<std::string>& names) {
  for (const auto& item : record.items()) {
    if (item.value().is_object()) {
      list_fields(item.value(), prefix + item.key() + ".", names);
    } else if (names.size() < 30) {
      names.push_back(shortened(escape_invalid_bytes(prefix + item.key()), 60));
    }
  }
}

std::optional<FieldPath> first_field(const Json& record, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const std::optional<std::string> key = key_like(record, name)) return FieldPath{*key};
  }
  return std::nullopt;
}

/// A key may have a + of its own.
std::optional<RecordLayout> named_layout(const Json& record, std::string_view names) {
  if (const std::optional<FieldPath> field = find_field(record, names)) return RecordLayout{{*field}};
  RecordLayout layout;
  for (const std::string_view name : split(names, '+')) {
    const std::optional<FieldPath> field = find_field(record, name);
    if (!field) return std::nullopt;
    layout.parts.push_back(*field);
  }
  return layout;
}

std::optional<RecordLayout> usual_layout(const Json& record, const DocumentOptions& options) {
  const auto answer = [&](std::initializer_list<std::string_view> names) {
    return options.reads_prompts() ? std::nullopt : first_field(record, names);
  };
  if (options.reads_prompts()) {
    if (const auto field = first_field(record, {options.preferred_field})) return RecordLayout{{*field}};
  }
  if (const auto field = first_field(record, {"text", "input_ids", "tokens"})) return RecordLayout{{*field}};
  const std::optional<FieldPath> completion = answer({"completion", "chosen"});
  if (const auto chat = first_field(record, {"messages", "conversations", "conversation"}))
    return RecordLayout{.parts = {*chat}, .answer = completion};
  if (const auto prompt = first_field(record, {"prompt"}); prompt && completion)
    return RecordLayout{{*prompt, *completion}};
  const std::optional<FieldPath> instruction = first_field(record, {"instruction"});
  const std::optional<FieldPath> output = answer({"output", "response", "chosen"});
  if (!instruction || (!output && !options.reads_prompts())) return std::nullopt;
  RecordLayout layout{
      .parts = {*instruction}, .is_instruction = true, .history = first_field(record, {"history"}), .answer = output};
  if (const auto input = first_field(record, {"input", "context"})) layout.parts.push_back(*input);
  return layout;
}

std::optional<FieldPath> mask_beside(const Json& record, FieldPath ids) {
  ids.pop_back();
  const std::optional<std::string> key = key_like(value_at(record, ids), "attention_mask");
  if (!key) return std::nullopt;
  ids.push_back(*key);
  return ids;
}

DialogueFields unread_fields(const Json& record, const RecordLayout& layout) {
  DialogueFields unread;
  const std::vector<FieldPath> read = layout.fields();
  for (std::size_t i = 0; i < dialogue_fields.size(); ++i) {
    const std::optional<FieldPath> field = first_field(record, {dialogue_fields[i]});
    if (!field || std::ranges::count(read, *field) > 0 || value_at(record, *field).is_null()) continue;
    // Beside a list of messages, a prompt repeats its first turn.
    unread[i] = dialogue_fields[i] != "prompt" || !names_chat(field_name(layout.parts.front()));
  }
  return unread;
}

}  // namespace

std::vector<FieldPath> RecordLayout::fields() const {
  std::vector<FieldPath> all = parts;
  std::vector<std::optional<FieldPath>> others{system, history, answer, tools, attention_mask};
  others.insert(others.end(), labels.begin(), labels.end());
  for (const std::optional<FieldPath>& field : others) {
    if (field) all.push_back(*field);
  }
  return all;
}

bool RecordLayout::is_plain_text() const {
  const std::string name = field_name(parts.front());
  return parts.size() == 1 && labels.empty() && !names_ids(name) && !names_chat(name) && !names_dialogue(name);
}

std::optional<RecordLayout> find_layout(const Json& record, const DocumentOptions& options) {
  std::optional<RecordLayout> layout =
      options.text_field == automatic_field ? usual_layout(record, options) : named_layout(record, options.text_field);
  if (!layout) return std::nullopt;
  for (const std::string& name : options.label_fields) layout->labels.push_back(find_field(record, name));
  layout->attention_mask = mask_beside(record, layout->parts.front());
  if (record.contains("tools")) layout->tools = FieldPath{"tools"};
  const std::string name = field_name(layout->parts.front());
  if (!names_chat(name) && !names_dialogue(name)) return layout;
  layout->system = first_field(record, {"system", "system_prompt"});
  if (layout->system == layout->parts.front()) layout->system.reset();
  layout->unread = unread_fields(record, *layout);
  return layout;
}

RecordLayout require_layout(const Json& record, const DocumentOptions& options, std::string_view where) {
  if (std::optional<RecordLayout> layout = find_layout(record, options)) return std::move(*layout);
  std::vector<std::string> names;
  list_fields(record, "", names);
  bad_input(
      "{}: there is no field {}, only {}. Name the text's field with --corpus.text-field, or join several, as in "
      "title+body",
      where,
      options.text_field == automatic_field ? "text, input_ids, tokens or messages"
                                            : fmt::format("\"{}\"", options.text_field),
      names);
}

std::string field_name(const FieldPath& field) {
  return field.empty() ? "" : plain_name(field.back());
}

bool names_ids(std::string_view name) {
  return name == "tokens" || name == "ids" || name.ends_with("_ids");
}

bool names_chat(std::string_view name) {
  return name == "messages" || name.starts_with("conversation");
}

bool names_dialogue(std::string_view name) {
  return std::ranges::count(dialogue_fields, name) > 0;
}

}  // namespace mechgraph
