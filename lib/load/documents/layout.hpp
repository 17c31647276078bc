#pragma once

// A record is a line of JSON, or a row of any table. Its layout says which of its fields make the document.

#include "base/json.hpp"
#include "load/documents/document.hpp"

namespace mechgraph {

/// The keys that lead from a record to a value. An empty path is the record itself.
using FieldPath = std::vector<std::string>;

struct RecordLayout {
  /// They are joined in this order. There is at least one.
  std::vector<FieldPath> parts;
  /// Alpaca's layout: the parts are the user's turn of a chat, although they are text.
  bool is_instruction = false;
  /// What a chat takes from other fields: a first turn, earlier pairs of turns, a last turn if it ends with a question,
  /// and its tools.
  std::optional<FieldPath> system, history, answer, tools;
  std::optional<FieldPath> attention_mask;
  /// For each of the options' `label_fields`.
  std::vector<std::optional<FieldPath>> labels;
  DialogueFields unread;
  /// As in CSV, where a number is text too.
  bool has_only_strings = false;

  /// All that are read, starting with the parts.
  std::vector<FieldPath> fields() const;
  /// Whether a string in its first part is all that there is to the document.
  bool is_plain_text() const;
};

/// By the fields that the options name, in any letter case, with dots for nesting and + for joining.
std::optional<RecordLayout> find_layout(const Json& record, const DocumentOptions& options);
/// The same, but refuses a record that lacks those fields.
RecordLayout require_layout(const Json& record, const DocumentOptions& options, std::string_view where);

/// Its last key in lower case, with _ for a space.
std::string field_name(const FieldPath& field);
// What a field of such a name holds.
bool names_ids(std::string_view name);
bool names_chat(std::string_view name);
bool names_dialogue(std::string_view name);

template <typename Value>
Value& value_at(Value& record, const FieldPath& path) {
  Value* value = &record;
  for (const std::string& key : path) value = &value->at(key);
  return *value;
}

}  // namespace mechgraph
