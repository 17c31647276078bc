#pragma once

#include "load/documents/layout.hpp"

namespace mechgraph {

/// A message has `role` and `content`, or ShareGPT's `from` and `value`. This is true of a list of objects, of one
/// message, and of an object with a list for each of those keys, as `datasets` stores a Sequence of dictionaries.
bool holds_messages(const Json& value);

/// The chat in a record, as the model's template writes it. Each of its parts is messages, a text or null. A text is
/// the user's turn, or the assistant's if it follows one. Refuses a chat that uses tools.
CorpusDocument chat_in(const Json& record, const RecordLayout& layout, const DocumentOptions& options,
                       std::string_view where);

}  // namespace mechgraph
