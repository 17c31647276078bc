#include "features/pipeline/loaded_dictionaries.hpp"

#include <numeric>

#include "load/dictionaries/weight_files.hpp"
#include "load/text/plain_english.hpp"

namespace mechgraph {
namespace {

/// Of a sharded model, only the dictionary with the deepest hook is sure to have all the files.
const PretrainedModel& deepest_model(const std::vector<DictionaryUse>& uses) {
  return std::ranges::max(uses, {}, [](const DictionaryUse& use) { return use.dictionary->recipe.blocks_needed(); })
      .dictionary->model;
}

}  // namespace

LoadedDictionaries::LoadedDictionaries(std::vector<DictionaryUse> uses, PassPlan plan, const ModelText* text)
    : uses_(std::move(uses)), plan_(std::move(plan)), text_(text), health_(uses_.size()) {
  for (Index member = 0; member < std::ssize(uses_); ++member) {
    if (uses_[member].rule == HealthRule::passed) continue;
    if (checks_.empty()) {
      const PretrainedModel& model = deepest_model(uses_);
      english_ = text != nullptr ? plain_english(text->tokenizer)
                                 : plain_english(Tokenizer(model.tokenizer, model.architecture.vocabulary));
    }
    checks_.try_emplace(member, uses_[member], english_, text != nullptr ? &text->corpus : nullptr, plan_);
  }
  const auto load = [all = uses_, device = plan_.device](Index member) {
    return load_dictionary(*all[member].dictionary, device);
  };
  dictionaries_ = PassDictionaries(std::ssize(uses_), load, plan_.turns.has_value());
}

InputReader& LoadedDictionaries::reader() {
  if (reader_) return *reader_;
  std::vector<InputRecipe> recipes(uses_.size());
  std::ranges::transform(uses_, recipes.begin(), [](const DictionaryUse& use) { return use.dictionary->recipe; });
  reader_ = std::make_unique<InputReader>(*deepest_model(uses_).checkpoint(), recipes, plan_);
  return *reader_;
}

std::vector<Encoded> LoadedDictionaries::encode_all(const Ragged<TokenId>& documents) {
  std::vector<Index> all(uses_.size());
  std::iota(all.begin(), all.end(), 0);
  return reader().encode(documents, all, dictionaries_);
}

std::optional<Health> LoadedDictionaries::check(Index member) {
  if (!checks_.contains(member)) return health_[member];
  if (on_english_.empty()) on_english_ = encode_all(english_);
  // Where one member needs the corpus, as a dictionary of code does, the others most likely do too.
  const std::function<Encoded()> on_corpus = [&] {
    if (on_corpus_.empty()) on_corpus_ = encode_all(text_->corpus.sample(health_sample_tokens));
    return on_corpus_[member];
  };
  const auto best_rival = [&] {
    return best_rival_hook(*uses_[member].dictionary, [&] { return dictionaries_.at(member); }, english_, plan_);
  };
  health_[member] = checks_.at(member).judge(on_english_[member], text_ != nullptr ? on_corpus : nullptr, best_rival);
  checks_.erase(member);
  return health_[member];
}

void LoadedDictionaries::encode(const Texts& texts, const std::vector<Index>& members, const TakeCodes& take) {
  for (const Index member : members) check(member);
  reader().encode(texts, members, dictionaries_, take);
}

void LoadedDictionaries::read(const Ragged<TokenId>& documents, const std::vector<Index>& members,
                              const InputReader::Visit& visit) {
  for (const Index member : members) check(member);
  reader().read(documents, members, visit);
}

PassDictionaries LoadedDictionaries::release() && {
  for (Index member = 0; member < std::ssize(uses_); ++member) check(member);
  reader_.reset();
  return std::move(dictionaries_);
}

}  // namespace mechgraph
