#include "circuits/tasks/item.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"

namespace mechgraph {
namespace {

bool is_letter(char c) {
  return std::isalpha(static_cast<unsigned char>(c)) != 0;
}

std::vector<TokenId> first_tokens(const std::vector<Answer>& answers, const Tokenizer& tokenizer,
                                  const std::string& where) {
  std::vector<TokenId> firsts;
  for (const Answer& answer : answers) {
    if (const auto* id = std::get_if<Index>(&answer)) {
      if (*id < 0 || *id >= tokenizer.size()) bad_input("{}: the model has no token {}", where, *id);
      firsts.push_back(static_cast<TokenId>(*id));
      continue;
    }
    const std::vector<TokenId> tokens = tokenizer.encode_continuation(std::get<std::string>(answer));
    if (tokens.empty()) bad_input("{}: an answer is empty", where);
    firsts.push_back(tokens.front());
  }
  if (firsts.empty()) bad_input("{}: a list of answers is empty", where);
  return firsts;
}

}  // namespace

std::string_view TextItem::doubt_about_spaces() const {
  for (const std::vector<Answer>* answers : {&good, &bad}) {
    for (const Answer& answer : *answers) {
      const auto* text = std::get_if<std::string>(&answer);
      if (text == nullptr || text->empty() || prompt.empty()) continue;
      if (is_letter(prompt.back()) && is_letter(text->front())) {
        return "an answer has no leading space, and so continues the prompt's last word";
      }
      if (prompt.ends_with(' ') && prompt != " ")
        return "the prompt ends in a space, which usually belongs to the answer";
      if (text->starts_with("  ") || text->starts_with("\u00A0")) {
        return "an answer starts with two spaces or a no-break space, and so is scored by that";
      }
    }
  }
  return {};
}

std::optional<Prompt> ItemTokenizer::operator()(const TextItem& item) const {
  Prompt prompt{tokenizer->encode(item.prompt), tokenizer->encode(item.corrupt),
                first_tokens(item.good, *tokenizer, item.where), first_tokens(item.bad, *tokenizer, item.where)};
  if (prompt.tokens.empty()) bad_input("{}: the prompt is empty", item.where);
  if (!prompt.corrupt.empty() && prompt.corrupt.size() != prompt.tokens.size()) {
    bad_input("{}: the corrupt prompt has {} tokens and the prompt {}, but they must be equally long", item.where,
              prompt.corrupt.size(), prompt.tokens.size());
  }
  for (std::vector<TokenId>* tokens : {&prompt.tokens, &prompt.corrupt}) {
    if (bos && !tokens->empty()) tokens->insert(tokens->begin(), *bos);
  }
  if (std::ssize(prompt.tokens) > max_tokens) {
    bad_input("{}: the prompt has {} tokens, but the model has only {} positions", item.where, prompt.tokens.size(),
              max_tokens);
  }
  if (std::ranges::find_first_of(prompt.good, prompt.bad) != prompt.good.end()) return std::nullopt;
  return prompt;
}

}  // namespace mechgraph
