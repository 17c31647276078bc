#include "circuits/tasks/item.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {

namespace {

using AnswerTokens = std::vector<std::vector<TokenId>>;

/// The tokens of the good answers, and then of the bad.
AnswerTokens tokenize_answers(const TextItem& item, const Tokenizer& tokenizer) {
  AnswerTokens all;
  for (const std::vector<Answer>* answers : {&item.good, &item.bad}) {
    if (answers->empty()) bad_input("{}: a list of answers is empty", item.where);
    for (const Answer& answer : *answers) {
      const auto* id = std::get_if<Index>(&answer);
      if (id != nullptr && (*id < 0 || *id >= tokenizer.size()))
        bad_input("{}: the model has no token {}", item.where, *id);
      all.push_back(id != nullptr ? std::vector{static_cast<TokenId>(*id)}
                                  : tokenizer.encode_continuation(std::get<std::string>(answer)));
      if (all.back().empty()) bad_input("{}: an answer is empty", item.where);
    }
  }
  return all;
}

void move_shared_start(AnswerTokens& answers, Prompt& prompt) {
  const auto goes_on = [&](const std::vector<TokenId>& answer) {
    return answer.size() > 1 && answer[0] == answers[0][0];
  };
  while (std::ranges::all_of(answers, goes_on)) {
    prompt.tokens.push_back(answers[0][0]);
    if (!prompt.corrupt.empty()) prompt.corrupt.push_back(answers[0][0]);
    for (std::vector<TokenId>& answer : answers) answer.erase(answer.begin());
  }
}

void check_joint(const TextItem& item, const std::string& answer) {
  if (continues_word(item.prompt, answer)) {
    bad_input(
        "{}: the answer {:?} would continue the prompt's last word. Write it with its leading space, or if that is "
        "meant, give its token's id as correct_idx or incorrect_idx",
        item.where, answer);
  }
  // More spaces, or spaces at the start of a line, are an indentation.
  const bool has_two_spaces = answer.find_first_not_of(' ') == 2 && !item.prompt.ends_with('\n');
  if (has_two_spaces || answer.starts_with("\u00A0")) {
    bad_input("{}: the answer {:?} starts with two spaces or a no-break space. Write it with one plain space",
              item.where, answer);
  }
}

}  // namespace

TextItem with_spaces_mended(TextItem item) {
  std::vector<std::string*> texts;
  for (std::vector<Answer>* answers : {&item.good, &item.bad}) {
    for (Answer& answer : *answers) texts.push_back(std::get_if<std::string>(&answer));
  }
  // Whoever gives an id has chosen the tokens.
  const bool has_ids = std::erase(texts, nullptr) > 0;
  if (!has_ids && item.prompt.size() > 1 && item.prompt.ends_with(' ')) {
    item.prompt.pop_back();
    if (item.corrupt.ends_with(' ')) item.corrupt.pop_back();
    for (std::string* text : texts) {
      if (!text->empty() && !text->starts_with(' ')) text->insert(0, " ");
    }
  }
  for (const std::string* text : texts) check_joint(item, *text);
  return item;
}

std::variant<Prompt, Unusable> ItemTokenizer::operator()(const TextItem& item) const {
  Prompt prompt{tokenizer->encode(item.prompt), tokenizer->encode(item.corrupt)};
  AnswerTokens answers = tokenize_answers(item, *tokenizer);
  // A prompt that has its BOS written out does not get a second.
  for (std::vector<TokenId>* tokens : {&prompt.tokens, &prompt.corrupt}) {
    if (!tokens->empty() && tokens->front() == bos) tokens->erase(tokens->begin());
  }
  if (prompt.tokens.empty()) bad_input("{}: the prompt is empty", item.where);
  if (prompt.corrupt.size() != prompt.tokens.size()) prompt.corrupt.clear();
  if (moves_shared_start) move_shared_start(answers, prompt);
  for (std::vector<TokenId>* tokens : {&prompt.tokens, &prompt.corrupt}) {
    if (bos && !tokens->empty()) tokens->insert(tokens->begin(), *bos);
  }
  if (std::ssize(prompt.tokens) > max_tokens) {
    bad_input("{}: the prompt has {} tokens, but the model has only {} positions", item.where, prompt.tokens.size(),
              max_tokens);
  }
  for (const std::vector<TokenId>& answer : answers)
    (prompt.good.size() < item.good.size() ? prompt.good : prompt.bad).push_back(answer.front());
  if (std::ranges::find_first_of(prompt.good, prompt.bad) != prompt.good.end()) return Unusable::answers_begin_alike;
  // Such a token starts any number, say, and so tells nothing of this answer.
  const auto starts_blank = [&](const std::vector<TokenId>& answer) {
    return answer.size() > 1 && trim(tokenizer->decode(std::span(answer).first(1))).empty();
  };
  if (std::ranges::any_of(answers, starts_blank)) return Unusable::answer_begins_with_white_space;
  return prompt;
}

}  // namespace mechgraph
