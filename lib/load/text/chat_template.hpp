#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mechgraph {

struct TemplateOutline;

struct ChatMessage {
  std::string role;  ///< system, user or assistant
  std::string content;
  std::optional<std::string> reasoning;
};

/// Ends a refusal of a chat.
inline constexpr std::string_view chat_advice =
    "In Python, render the chats with tokenizer.apply_chat_template(messages, tokenize=False), and save them as text";

/// Writes chats as transformers' apply_chat_template does, for templates of the Gemma, Llama 3 and ChatML forms.
class ChatTemplate {
 public:
  /// Refuses a template that has any word or text that those forms do not account for. `origin` names its file.
  ChatTemplate(std::string_view jinja, const std::string& bos_token, const std::string& origin);

  /// Refuses what the template would. `where` names the chat.
  std::string render(std::vector<ChatMessage> messages, std::string_view where) const;
  /// One that leaves the assistant to speak next. It opens the assistant's turn, as transformers' add_generation_prompt
  /// does, or leaves a last turn of the assistant's open, as continue_final_message does.
  ChatTemplate for_prompts() const;

 private:
  enum class Form { gemma, llama3, chatml };

  /// Returns whether the template has a turn of one of the forms.
  bool read_form(const TemplateOutline& outline);
  /// The first thing that neither the form nor a branch for tools explains; empty if there is none.
  std::string unexplained(const TemplateOutline& outline) const;
  std::string turn(std::string_view role, std::string_view content) const;
  void arrange_for_gemma(std::vector<ChatMessage>& messages, std::string_view where) const;

  Form form_ = Form::chatml;
  std::string start_;
  /// ChatML's, for a chat without a system turn.
  std::string default_system_;
  /// Llama 3.1's two dates, which start a system turn that is always there.
  std::string system_preamble_;
  bool trims_ = false;
  /// Gemma 3 puts the system's text into the first turn. Earlier ones refuse it.
  bool merges_system_ = false;
  /// Qwen3 keeps the reasoning only of the answers to the last question.
  bool thinks_ = false;
  /// Some templates always end by opening the assistant's turn.
  bool opens_last_turn_ = false;
  /// What the template itself writes at the start of the turn that it opens, such as <think>.
  std::string answer_start_;
  bool writes_prompts_ = false;
};

}  // namespace mechgraph
