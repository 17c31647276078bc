#pragma once

// What the templates of particular models do to a chat's messages, before each is written as a turn.
// All of these refuse what the template would. `where` names the chat.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mechgraph {

struct ChatMessage {
  std::string role;  ///< system, user or assistant
  std::string content;
  std::optional<std::string> reasoning;
};

using ChatMessages = std::vector<ChatMessage>;

/// Removes the white space around each text.
void trim_messages(ChatMessages& messages);

/// Gemma 3 puts the system's text into the first turn, and earlier ones refuse it. The roles must alternate.
void arrange_for_gemma(ChatMessages& messages, bool merges_system, std::string_view where);
/// Thoughts within an answer are cut out. Newer templates write the field of reasoning, after the last question.
void arrange_for_gemma4(ChatMessages& messages, bool writes_reasoning, std::string_view where);
/// Only an answer that ends the chat keeps its <think>.
void arrange_for_qwq(ChatMessages& messages);
/// Only the answers to the last question keep their <think>. The last gets one even if it is empty.
void arrange_for_qwen3(ChatMessages& messages);
/// The same, but all is trimmed, and each answer to the last question gets a <think>.
void arrange_for_qwen3_5(ChatMessages& messages, std::string_view where);
/// The system's text is the developer's, and ends in `suffix`. The last answer keeps its reasoning, as a turn.
void arrange_for_harmony(ChatMessages& messages, std::string_view suffix, std::string_view where);

}  // namespace mechgraph
