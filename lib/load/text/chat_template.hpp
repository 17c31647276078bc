#pragma once

#include <map>

#include "load/text/chat_forms.hpp"

namespace mechgraph {

/// Ends a refusal of a chat.
inline constexpr std::string_view chat_advice =
    "In Python, render the chats with tokenizer.apply_chat_template(messages, tokenize=False), and save them as text";

/// Writes chats as transformers' apply_chat_template does, for templates of one of the `chat_forms`.
class ChatTemplate {
 public:
  /// Refuses a template that has any word or text that its form does not account for. `named_tokens` may have the texts
  /// of bos_token and eos_token, and `origin` names the file.
  ChatTemplate(std::string_view jinja, std::map<std::string, std::string> named_tokens, const std::string& origin);

  /// Refuses what the template would. `where` names the chat, which must have a message.
  std::string render(ChatMessages messages, std::string_view where) const;
  /// A chat's text, with the assistant to speak next. It opens that turn, as transformers' add_generation_prompt
  /// does, or leaves a last turn of the assistant's open, as continue_final_message does.
  ChatTemplate for_prompts() const;

 private:
  /// Returns why the template is of no form; empty if it is of one.
  std::string find_form(const TemplateOutline& outline);
  std::string end_of(const ChatMessage& message, bool is_last) const;

  const ChatForm* form_ = nullptr;
  ChatRules rules_;
  std::string bos_, eos_;
  /// Some templates always end by opening the assistant's turn.
  bool opens_last_turn_ = false;
  bool writes_prompts_ = false;
};

}  // namespace mechgraph
