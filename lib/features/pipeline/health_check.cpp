#include "features/pipeline/health_check.hpp"

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/formats/encoder.hpp"
#include "text/plain_english.hpp"

namespace mechgraph {

namespace {

std::optional<double> recorded_figure(const Json& training, const char* key) {
  return training.contains(key) && training[key].is_number() ? std::optional(training[key].get<double>())
                                                             : std::nullopt;
}

}  // namespace

HealthCheck::HealthCheck(const PretrainedDictionary& dictionary, const ModelText& text, const Device& device)
    : dictionary_(&dictionary),
      text_(&text),
      usual_on_english_(recorded_figure(dictionary.training, "english_explained_variance")),
      usual_on_corpus_(recorded_figure(dictionary.training, "explained_variance")) {
  if (dictionary.resolved.scale || !dictionary.claims.front().input.hook.empty()) measure_as_its_files_say(device);
}

void HealthCheck::measure_as_its_files_say(const Device& device) try {
  DictionarySettings settings = dictionary_->resolved;
  settings.input.hook.clear();
  settings.input.output_hook.clear();
  settings.scale.reset();
  HubSettings hub = HubSettings::from_environment();
  hub.hashes = false;
  PretrainedDictionary own = locate_dictionary(settings, dictionary_->model.resolved, hub);
  own.recipe.filter = dictionary_->recipe.filter;
  if (own.recipe.hook.name() == dictionary_->recipe.hook.name() &&
      own.weights.input_scale == dictionary_->weights.input_scale)
    return;
  const EncodeFunction encode = load_encoder({&own}, device);
  usual_on_english_ = encode(plain_english(text_->tokenizer), {0})[0].reconstruction.explained_variance();
  usual_on_corpus_ = encode(text_->corpus.sample(health_sample_tokens), {0})[0].reconstruction.explained_variance();
} catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the options give what the files lack, so there is
                               // nothing to compare with
}

Json HealthCheck::judge(const Encoded& on_english, const std::function<Encoded()>& on_corpus, bool is_binding) const {
  // A weak dictionary that does as well as when it was trained is fed rightly.
  const auto least_for = [&](const char* key) {
    const double recorded = recorded_figure(dictionary_->training, key).value_or(1);
    // A transcoder does not see what it predicts, and good ones explain less.
    const double least = least_explained_variance / (dictionary_->recipe.output ? 2 : 1);
    return recorded > 0 ? std::min(least, 0.8 * recorded) : least;
  };
  const double least_on_english = least_for("english_explained_variance");
  const double least_on_corpus = least_for("explained_variance");
  const HealthSample english(on_english, dictionary_->config, usual_on_english_);
  Json health{{"passed", true}, {"english", english.to_json()}};
  const std::string overrides = describe_overrides(*dictionary_);
  if (!overrides.empty()) health["overrides"] = overrides;
  note(fmt::format("health: {} on plain English at {}{}{}", english.figures(), dictionary_->recipe.hook.name(),
                   overrides.empty() ? "" : "; ", overrides));
  if (english.fault(least_on_english).empty()) return health;

  // A dictionary of code, or of another language, may fail there and be right.
  const HealthSample corpus(on_corpus(), dictionary_->config, usual_on_corpus_);
  health["corpus"] = corpus.to_json();
  if (corpus.is_telling())
    note(fmt::format("health: {} on the first {} tokens", corpus.figures(), with_commas(corpus.tokens)));
  if (corpus.is_telling() && corpus.fault(least_on_corpus).empty()) return health;

  health["passed"] = false;
  const std::string finding = fmt::format(
      "the dictionary fails the health check on plain English ({}) and on the corpus ({}), so it is most likely fed "
      "wrongly. Check:\n{}",
      english.fault(least_on_english), corpus.is_telling() ? corpus.fault(least_on_corpus) : "too short to tell",
      describe_input(*dictionary_, english));
  if (is_binding) bad_input("{}\nIf all of that is as you mean it, go on with --sae.check false", finding);
  warn(finding);
  return health;
}

}  // namespace mechgraph
