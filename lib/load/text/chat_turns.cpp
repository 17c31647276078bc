#include "load/text/chat_turns.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

[[noreturn]] void refuse_chat(std::string_view where, std::string_view need) {
  bad_input("{}: this model's chat template needs {}. Mend or remove this chat", where, need);
}

std::string stripped(std::string_view text) {
  return std::string(without_trailing_space(without_leading_space(text)));
}

std::string without_first_line_ends(std::string text) {
  return text.erase(0, text.find_first_not_of('\n'));
}

/// The place after the user's last message; 0 if there is none.
std::size_t end_of_questions(const ChatMessages& messages) {
  return messages.rend() - std::ranges::find(messages.rbegin(), messages.rend(), "user", &ChatMessage::role);
}

/// The reasoning of an answer for Qwen: from its field, or else from its <think>, which is then taken out of the text.
std::string take_reasoning(ChatMessage& answer) {
  constexpr std::string_view open = "<think>";
  constexpr std::string_view close = "</think>";
  const std::string text = answer.content;
  const std::size_t end = text.find(close);
  if (answer.reasoning || end == std::string::npos) return answer.reasoning.value_or("");
  answer.content = without_first_line_ends(text.substr(text.rfind(close) + close.size()));
  const std::size_t begin = text.rfind(open, end);
  return without_first_line_ends(text.substr(0, end).substr(begin == std::string::npos ? 0 : begin + open.size()));
}

std::string with_think(std::string_view reasoning, std::string_view answer) {
  return fmt::format("<think>\n{}\n</think>\n\n{}", reasoning, answer);
}

/// Without what lies between Gemma 4's <|channel> and <channel|>, or after one that is never closed.
std::string without_thoughts(std::string_view text) {
  constexpr std::string_view close = "<channel|>";
  std::string kept;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view piece = text.substr(at, text.find(close, at) - at);
    kept += piece.substr(0, piece.find("<|channel>"));
    at += piece.size() + close.size();
  }
  return stripped(kept);
}

}  // namespace

void trim_messages(ChatMessages& messages) {
  for (ChatMessage& message : messages) message.content = stripped(message.content);
}

void arrange_for_gemma(ChatMessages& messages, bool merges_system, std::string_view where) {
  std::string system;
  if (messages.front().role == "system") {
    if (!merges_system)
      bad_input("{}: this model's chat template takes no system turn. Put its text into the first of the user's",
                where);
    system = messages.front().content + "\n\n";
    messages.erase(messages.begin());
  }
  if (merges_system) trim_messages(messages);
  if (!messages.empty()) messages.front().content.insert(0, system);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if ((messages[i].role == "user") != (i % 2 == 0))
      refuse_chat(where, "user and assistant to take turns, starting with the user");
  }
}

void arrange_for_gemma4(ChatMessages& messages, bool writes_reasoning, std::string_view where) {
  trim_messages(messages);
  const std::size_t last_answers = end_of_questions(messages);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    ChatMessage& message = messages[i];
    if (message.role != "assistant") continue;
    // The template's revisions write these in three different ways.
    if (i > 0 && messages[i - 1].role == "assistant") refuse_chat(where, "another turn between two answers");
    message.content = without_thoughts(message.content);
    const std::string reasoning = message.reasoning.value_or("");
    if (writes_reasoning && i >= last_answers && !reasoning.empty())
      message.content.insert(0, fmt::format("<|channel>thought\n{}\n<channel|>", reasoning));
  }
}

void arrange_for_qwq(ChatMessages& messages) {
  for (ChatMessage& message : messages) {
    if (message.role != "assistant" || &message == &messages.back()) continue;
    message.reasoning.reset();
    take_reasoning(message);
    message.content = without_first_line_ends(message.content);
  }
}

void arrange_for_qwen3(ChatMessages& messages) {
  const std::size_t last_answers = end_of_questions(messages);
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (messages[i].role != "assistant") continue;
    std::string reasoning = take_reasoning(messages[i]);
    if (last_answers == 0 || i < last_answers || (i + 1 < messages.size() && reasoning.empty())) continue;
    reasoning.erase(reasoning.find_last_not_of('\n') + 1);
    messages[i].content = with_think(without_first_line_ends(reasoning), without_first_line_ends(messages[i].content));
  }
}

void arrange_for_qwen3_5(ChatMessages& messages, std::string_view where) {
  trim_messages(messages);
  const std::size_t last_answers = end_of_questions(messages);
  if (last_answers == 0) refuse_chat(where, "a turn of the user's");
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (i > 0 && messages[i].role == "system") refuse_chat(where, "the system's turn to come first");
    if (messages[i].role != "assistant") continue;
    const std::string reasoning = stripped(take_reasoning(messages[i]));
    if (i >= last_answers) messages[i].content = with_think(reasoning, messages[i].content);
  }
}

void arrange_for_harmony(ChatMessages& messages, std::string_view suffix, std::string_view where) {
  ChatMessages turns;
  for (const ChatMessage& message : messages) {
    if (message.role == "user") turns.push_back(message);
    // The template would drop such a turn without a word.
    if (message.role == "system" && &message != &messages.front())
      refuse_chat(where, "the system's turn to come first");
    if (message.role == "system" && !message.content.empty())
      turns.push_back({"developer", fmt::format("# Instructions\n\n{}{}", message.content, suffix)});
    if (message.role != "assistant") continue;
    const std::optional<std::string>& thinking = message.reasoning;
    for (const char* tag : {"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"}) {
      if ((message.content + '\n' + thinking.value_or("")).find(tag) != std::string::npos)
        refuse_chat(where, "an answer's reasoning in its field `thinking`, without <|channel|>");
    }
    if (thinking && &message == &messages.back())
      turns.push_back({"assistant<|channel|>analysis", thinking.value_or("")});
    turns.push_back(message);
  }
  messages = std::move(turns);
}

}  // namespace mechgraph
