#include "attribute/pipeline/graph_prompts.hpp"

#include <set>

#include "base/strings.hpp"
#include "features/inputs/model_text.hpp"
#include "io/hash.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr Index most_prompts = 100'000;

/// Neuronpedia takes only letters and digits of ASCII, and a few marks.
std::string slug_of(const GraphPrompt& prompt) {
  std::string slug;
  for (const char c : lower_case(prompt.text.substr(0, 40))) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      slug += c;
    } else if (!slug.empty() && slug.back() != '-') {
      slug += '-';
    }
  }
  if (!slug.empty() && slug.back() != '-') slug += '-';
  return slug + sha256(prompt.identity()).substr(0, 10);
}

class PromptList {
 public:
  PromptList(const Architecture& model, const Tokenizer& tokenizer, const std::vector<std::string>& logit_names)
      : model_(&model), tokenizer_(&tokenizer), markers_(tokenizer, model.bos) {
    for (const std::string& name : logit_names) targets_.insert(parse_target(name, token_names(), "logits.token"));
  }

  void add(const CorpusDocument& document, const std::string& target) {
    GraphPrompt prompt{"", document.text, document.ids.empty() ? tokenizer_->encode(document.text) : document.ids};
    std::vector<TokenId>& tokens = prompt.tokens;
    if (tokens.empty()) {
      ++prompts.empty_rows;
      return;
    }
    if (!document.ids.empty()) prompt.text = escape_invalid_bytes(tokenizer_->decode(tokens));
    if (tokens.front() != model_->bos && (tokenizer_->expects_bos() || !markers_.is_special(tokens.front())))
      tokens.insert(tokens.begin(), model_->bos);
    if (tokens.size() == 1) bad_input("{} is only a special token, which has no features", prompt.description());
    if (std::ssize(tokens) > model_->max_positions)
      bad_input("{} has {} tokens, but the model reads at most {}", prompt.description(),
                with_commas(std::ssize(tokens)), with_commas(model_->max_positions));
    prompt.targets.assign(targets_.begin(), targets_.end());
    if (!target.empty()) {
      const std::string where = fmt::format("the target of {} (--logits.field none ignores it)", prompt.description());
      prompt.targets = {parse_target(target, token_names(), where)};
    }
    if (!seen_.insert(prompt.identity()).second) {
      ++prompts.repeated_rows;
      return;
    }
    if (std::ssize(prompts.all) == most_prompts) bad_input("there are more than {} prompts", with_commas(most_prompts));
    prompt.slug = slug_of(prompt);
    prompts.all.push_back(std::move(prompt));
  }

  GraphPrompts prompts;

 private:
  const TokenNames& token_names() {
    return names_ ? *names_ : names_.emplace(tokenizer_->vocabulary(), model_->vocabulary);
  }

  const Architecture* model_;
  const Tokenizer* tokenizer_;
  Markers markers_;
  /// Made when the first target needs it.
  std::optional<TokenNames> names_;
  /// The tokens and differences that --logits.token names.
  std::set<LogitTarget> targets_;
  std::set<std::string> seen_;
};

}  // namespace

std::string GraphPrompt::identity() const {
  std::string all = Json(tokens).dump();
  for (const auto [token, minus] : targets) all += fmt::format(" {} {}", token, minus);
  return all;
}

std::string GraphPrompt::description() const {
  return fmt::format("the prompt {:?}", shortened(text, 60));
}

GraphPrompts read_prompts(const std::optional<std::string>& typed, const AttributeSettings& settings,
                          const PretrainedModel& model, const Tokenizer& tokenizer) {
  PromptList list(model.architecture, tokenizer, settings.logit_names);
  if (!typed) {
    PromptFile file = settings.file;
    if (!settings.logit_names.empty()) file.target_field = "none";
    const DocumentTokenizer as_in_a_corpus(corpus_model(model, tokenizer, true), CorpusSettings());
    const Index empty = file.read(as_in_a_corpus.options(), PromptFile::Text::prompt_on_each_line,
                                  [&](const PromptRow& row) { list.add(row.document, row.target); });
    list.prompts.empty_rows += empty;
  } else if (!trim(*typed).empty()) {
    list.add({*typed}, "");
  }
  if (list.prompts.all.empty()) bad_input("the prompt is empty");
  return std::move(list.prompts);
}

LogitTarget parse_target(std::string_view name, const TokenNames& names, std::string_view where) {
  constexpr std::string_view sign = " - ";
  if (const std::optional<TokenId> token = names.find(name)) return {*token};
  std::size_t at = name.find(sign);
  if (at == std::string_view::npos) return {names.require(name, where)};
  // The first token may hold the sign itself.
  while (!names.find(name.substr(0, at)) && at != name.rfind(sign)) at = name.find(sign, at + 1);
  const LogitTarget target{names.require(name.substr(0, at), where),
                           names.require(name.substr(at + sign.size()), where)};
  if (target.token == target.minus) bad_input("{}: {} subtracts a logit from itself", where, name);
  return target;
}

}  // namespace mechgraph
