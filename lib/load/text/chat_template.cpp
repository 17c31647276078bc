#include "load/text/chat_template.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {

ChatTemplate::ChatTemplate(std::string_view jinja, std::map<std::string, std::string> named_tokens,
                           const std::string& origin)
    : eos_(named_tokens["eos_token"]) {
  constexpr std::size_t max_bytes = 1 << 16;
  const TemplateOutline outline(jinja.size() <= max_bytes ? jinja : "");
  if (const std::string fault = jinja.size() <= max_bytes ? find_form(outline) : "it has over 64 KiB"; !fault.empty()) {
    bad_input("the chat template in {} is of no form that mechgraph knows: {}. {}", origin, fault, chat_advice);
  }
  if (outline.words.contains("bos_token")) bos_ = named_tokens["bos_token"];
  if (!rules_.opening) rules_.opening = form_->header_of("assistant");
  opens_last_turn_ = !outline.words.contains("add_generation_prompt") && outline.has(*rules_.opening + "`;");
}

std::string ChatTemplate::find_form(const TemplateOutline& outline) {
  for (const ChatForm& form : chat_forms()) {
    std::optional<ChatRules> rules = form.read(outline);
    if (!rules) continue;
    form_ = &form;
    rules_ = std::move(*rules);
    return form.unexplained(outline, rules_);
  }
  return "its turns are written in another way";
}

std::string ChatTemplate::end_of(const ChatMessage& message, bool is_last) const {
  std::string end(form_->end);
  if (message.role != "assistant") return end;
  end = rules_.answer_end.value_or(end);
  return replace_all(is_last ? rules_.last_answer_end.value_or(end) : end, "{}", eos_);
}

std::string ChatTemplate::render(ChatMessages messages, std::string_view where) const {
  const bool continues_answer = writes_prompts_ && messages.back().role == "assistant";
  if (rules_.trims) trim_messages(messages);
  if (rules_.arrange) rules_.arrange(messages, where);
  std::string text = bos_ + rules_.start;
  for (const ChatMessage& message : messages) {
    const bool is_last = &message == &messages.back();
    text.append(form_->header_of(message.role)).append(message.content);
    if (is_last && continues_answer) return text;
    text += end_of(message, is_last);
  }
  return text +
         (writes_prompts_ || opens_last_turn_ ? rules_.opening.value_or("") : replace_all(rules_.chat_end, "{}", eos_));
}

ChatTemplate ChatTemplate::for_prompts() const {
  ChatTemplate copy = *this;
  copy.writes_prompts_ = true;
  return copy;
}

}  // namespace mechgraph
