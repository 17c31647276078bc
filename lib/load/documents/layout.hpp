#pragma once

// A record is a line of JSON, or a row of any table. Its layout says which of its fields make the document.

#include "base/json.hpp"
#include "load/documents/document.hpp"

namespace mechgraph {

/// The keys that lead from a record to a value. An empty path is the record itself.
using FieldPath = std::vector<std::string>;

struct RecordLayout {
  /// The fields that make the document, joined in this order. There is at least one.
  std::vector<FieldPath> parts;
  /// Alpaca's layout: the parts are the user's turn of a chat, although they are text.
  bool is_instruction = false;
  /// What a chat takes from other fields: a first turn, earlier pairs of turns, a last turn if it ends with a question,
  /// and its tools.
  std::optional<FieldPath> system, history, answer, tools;
  std::optional<FieldPath> attention_mask;
  /// The field of each of the options' `label_fields`. Unset where the record lacks it.
  std::vector<std::optional<FieldPath>> labels;
  DialogueFields unread;
  /// Whether every value is a string, as in CSV, where a number is text too.
  bool has_only_strings = false;

  /// All fields that are read, starting with the parts.
  std::vector<FieldPath> fields() const;
  /// Whether a string in its first part is all that there is to the document.
  bool is_plain_text() const;
};

/// Finds the fields that the options name, in any letter case, with dots for nesting and + for joining.
std::optional<RecordLayout> find_layout(const Json& record, const DocumentOptions& options);
/// As `find_layout`, but refuses a record that lacks those fields.
RecordLayout require_layout(const Json& record, const DocumentOptions& options, std::string_view where);

/// The path's last key in lower case, with _ for a space.
std::string field_name(const FieldPath& field);
// Whether a field's name says that it holds token ids, a chat, or a part of a dialogue.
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
