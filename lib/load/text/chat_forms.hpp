#pragma once

#include <functional>
#include <optional>

#include "load/text/chat_turns.hpp"
#include "load/text/template_outline.hpp"

// Of Gemma 1 to 3, only Gemma 3 takes a system turn. Gemma 4 refuses two answers in a row, since its template's
// revisions differ on them. gpt-oss gets the template's default reasoning effort, and a system turn must come first.
// Phi-3's first template, of April 2024, is not read.

namespace mechgraph {

/// What one template of a form adds to the form's turns. In `answer_end`, `last_answer_end` and `chat_end`, {} is the
/// tokenizer's eos_token.
struct ChatRules {
  /// Changes the messages before they are written. Its second argument names the chat.
  std::function<void(ChatMessages&, std::string_view)> arrange;
  bool trims = false;
  /// Before all turns, and after the template's BOS.
  std::string start;
  /// In place of the form's end: after each answer, and after one that ends the chat.
  std::optional<std::string> answer_end, last_answer_end;
  /// After a whole chat, but not after a prompt.
  std::string chat_end;
  /// In place of the assistant's header at the end of a prompt.
  std::optional<std::string> opening;
  /// What was taken from the template, such as its default system turn, and so needs no other explanation.
  std::vector<std::string> own_texts;
  /// What the template prints from outside its tags.
  std::string loose_text;
};

/// One way to write turns, and how to know the templates that do so.
struct ChatForm {
  /// Before a turn's text, with {} for its role; and after it.
  std::string_view header, end;
  /// What the header calls the assistant.
  std::string_view assistant;
  /// None unless the template has the statements that make this form.
  std::optional<ChatRules> (*read)(const TemplateOutline&);
  /// What its templates may use beside the words and texts of all forms. Words are parted by spaces.
  std::string_view words;
  std::vector<std::string_view> texts;

  std::string header_of(std::string_view role) const;
  /// The first word or text of the template that neither this nor `rules` accounts for; empty if there is none.
  std::string unexplained(const TemplateOutline& outline, const ChatRules& rules) const;
};

const std::vector<ChatForm>& chat_forms();

}  // namespace mechgraph
