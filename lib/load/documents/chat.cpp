#include "load/documents/chat.hpp"

#include <fmt/ranges.h>

#include <map>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// A table's cell has an empty list as a string.
bool is_empty_list(const Json& value) {
  return value.empty() || value == Json("") || value == "[]";
}

ChatMessage message_of(const JsonFields& fields) {
  static const std::map<std::string, std::string> roles{{"system", "system"}, {"user", "user"},
                                                        {"human", "user"},    {"assistant", "assistant"},
                                                        {"gpt", "assistant"}, {"model", "assistant"}};
  const bool is_share_gpt = !fields.has("role") && fields.has("from");
  const char* role_key = is_share_gpt ? "from" : "role";
  const auto role = roles.find(lower_case(trim(fields.get<std::string>(role_key))));
  if (role == roles.end())
    fields.wrong_value(role_key, fmt::format("only system, user and assistant are known. {}", chat_advice));
  if (fields.has("tool_calls") && !is_empty_list(fields.at("tool_calls")))
    bad_input("{} calls a tool. {}", fields.where(), chat_advice);
  const char* content_key = is_share_gpt ? "value" : "content";
  if (!fields.has(content_key)) bad_input("{} has no {}. Mend or remove this chat", fields.where(), content_key);
  const Json& content = fields.at(content_key);
  const bool is_one_part = content.is_array() && content.size() == 1 && content[0].contains("text");
  const Json& text = is_one_part ? content[0]["text"] : content;
  if (!text.is_string()) fields.wrong_value(content_key, fmt::format("it must be one text. {}", chat_advice));
  ChatMessage message{role->second, text};
  // transformers takes the first of these for all three.
  for (const char* key : {"reasoning_content", "thinking", "reasoning"}) {
    if (!message.reasoning && fields.has(key) && fields.at(key).is_string())
      message.reasoning = fields.get<std::string>(key);
  }
  return message;
}

/// Turns any value that `holds_messages` into a list of messages.
Json as_list_of_messages(const Json& value, std::string_view where) {
  if (value.is_array()) return value;
  const Json& roles = value.contains("role") ? value["role"] : value["from"];
  if (!roles.is_array()) return Json::array({value});
  Json messages(roles.size(), Json::object());
  for (const auto& [key, list] : value.items()) {
    if (list.is_null()) continue;
    if (!list.is_array() || list.size() != roles.size())
      bad_input("{}: the chat has {} roles, but not as many of {:?}. Mend or remove it", where, roles.size(), key);
    for (std::size_t i = 0; i < list.size(); ++i) messages[i][key] = list[i];
  }
  return messages;
}

/// Gathers a chat's turns from the fields of its record.
class ChatTurns {
 public:
  ChatTurns(const Json& record, const RecordLayout& layout, std::string_view where) : where_(where) {
    const auto value_of = [&](const std::optional<FieldPath>& field) {
      return field && value_at(record, *field) != Json("") ? value_at(record, *field) : Json();
    };
    if (!is_empty_list(value_of(layout.tools))) bad_input("{}: the chat has tools. {}", where, chat_advice);
    if (layout.is_instruction) {
      if (const Json history = value_of(layout.history); !is_empty_list(history)) add_history(history);
      std::vector<std::string> lines;
      for (const FieldPath& field : layout.parts) {
        if (const Json line = value_of(field); !line.is_null()) lines.push_back(text_of(line, field.back()));
      }
      add(fmt::to_string(fmt::join(lines, "\n")));
    } else {
      for (const FieldPath& field : layout.parts) add(value_at(record, field));
    }
    if (messages.empty()) return;
    // Beside messages, a field such as chosen may also be a number or a flag.
    if (const Json answer = value_of(layout.answer); messages.back().role == "user" && !answer.is_null()) {
      if (answer.is_string() || holds_messages(answer)) {
        add(answer);
      } else if (layout.is_instruction) {
        add(text_of(answer, "the answer"));
      }
    }
    if (const Json system = value_of(layout.system); system.is_string() && messages.front().role != "system")
      messages.insert(messages.begin(), {"system", system});
  }

  std::vector<ChatMessage> messages;

 private:
  std::string text_of(const Json& value, std::string_view name) const {
    if (!value.is_string()) bad_input("{}: {} must be a text, not {}", where_, name, value.type_name());
    return value;
  }

  /// LLaMA-Factory's pairs of a question and its answer.
  void add_history(const Json& pairs) {
    for (const Json& pair : pairs) {
      if (!pair.is_array() || pair.size() != 2)
        bad_input("{}: history must be a list of pairs, each a question and its answer", where_);
      messages.push_back({"user", text_of(pair[0], "a question of history")});
      messages.push_back({"assistant", text_of(pair[1], "an answer of history")});
    }
  }

  void add(const Json& value) {
    if (value.is_null() || value == Json("")) return;
    if (value.is_string()) {
      messages.push_back({!messages.empty() && messages.back().role == "user" ? "assistant" : "user", value});
      return;
    }
    std::vector<ChatMessage> more;
    for (const Json& message : as_list_of_messages(value, where_))
      more.push_back(message_of({message, fmt::format("{}, message {}", where_, messages.size() + more.size() + 1)}));
    // In many sets of preferences, each answer is the whole chat again.
    const auto is_same = [](const ChatMessage& a, const ChatMessage& b) {
      return a.role == b.role && trim(a.content) == trim(b.content);
    };
    if (!std::ranges::search(more, messages, is_same).empty()) messages.clear();
    std::ranges::move(more, std::back_inserter(messages));
  }

  std::string_view where_;
};

const ChatTemplate& template_for(const RecordLayout& layout, const DocumentOptions& options, std::string_view where) {
  try {
    return options.chat_template(where);
  } catch (const InputError& error) {
    if (!layout.is_instruction) throw;
    std::vector<std::string> names;
    names.reserve(layout.parts.size() + 1);
    for (const FieldPath& field : layout.parts) names.push_back(field.back());
    if (layout.answer) names.push_back(layout.answer->back());
    bad_input("{}. To read its fields as plain text, add --corpus.text-field {}", error.what(), fmt::join(names, "+"));
  }
}

}  // namespace

bool holds_messages(const Json& value) {
  return value.is_array() ? std::ranges::all_of(value, &Json::is_object)
                          : value.contains("role") || value.contains("from");
}

CorpusDocument chat_in(const Json& record, const RecordLayout& layout, const DocumentOptions& options,
                       std::string_view where) {
  // A template that is missing or unknown is no fault of this row, and so is never skipped.
  const ChatTemplate& chat_template = template_for(layout, options, where);
  try {
    ChatTurns turns(record, layout, where);
    if (turns.messages.empty()) return {};
    return {.text = chat_template.render(std::move(turns.messages), where), .kind = CorpusDocument::Kind::chat};
  } catch (const InputError& error) {
    if (options.skips_bad_chats) return {.is_bad_chat = true};
    if (options.reads_prompts()) throw;
    bad_input("{}. Or skip and count such rows, with --corpus.bad-chats skip", error.what());
  }
}

}  // namespace mechgraph
