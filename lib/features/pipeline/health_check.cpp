#include "features/pipeline/health_check.hpp"

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "engine/dictionary/input_reader.hpp"
#include "job/migrate/dictionaries.hpp"
#include "job/migrate/results.hpp"
#include "load/dictionaries/weight_files.hpp"
#include "load/hub/model_files.hpp"

namespace mechgraph {
namespace {

/// A transcoder does not see what it predicts, and good ones explain less than autoencoders.
constexpr double least_of_a_transcoder = 0.25;
/// Published dictionaries of an attention or an MLP explain as little as 0.22, which others reach at a wrong hook. So
/// this bar is only for one that explains less at each rival hook. health_check.hpp has the evidence.
constexpr double least_of_a_sublayer = 0.1;

/// A weak dictionary that does as well as when it was trained is fed rightly.
double lowered_by_record(double least, std::optional<double> recorded) {
  return recorded && *recorded > 0 ? std::min(least, 0.8 * *recorded) : least;
}

/// The model that the dictionary's files name, if the job's is another of the same shape, as a fine-tune is. Else
/// empty.
std::string base_model_of(const PretrainedDictionary& dictionary) {
  const auto own = std::find_if(dictionary.claims.begin() + 1, dictionary.claims.end(),
                                [](const Claim& claim) { return !claim.model.empty(); });
  const std::string& given = dictionary.model.resolved.name;
  std::error_code no_path;
  if (own == dictionary.claims.end() || own->model == given || own->model == transformer_lens_name(given) ||
      std::filesystem::equivalent(own->model, given, no_path)) {
    return "";
  }
  try {
    const Architecture base = locate_architecture({own->model}, HubSettings::from_environment());
    const Architecture& model = dictionary.model.architecture;
    return base.layers() == model.layers() && base.d_model == model.d_model ? own->model : "";
  } catch (const InputError&) {
    return own->model;  // the bars for any dictionary still hold
  }
}

}  // namespace

HealthCheck::HealthCheck(DictionaryUse use, const Ragged<TokenId>& english, const Corpus* corpus, const PassPlan& plan)
    : use_(use) {
  const PretrainedDictionary& dictionary = *use.dictionary;
  if (!dictionary.training.is_null())
    training_ = parse_result<TrainingRecord>(upgraded_training_record(dictionary.training), dictionary.origin);
  if (training_ && !training_->is_useless()) {
    recorded_on_english_ = training_->english_explained_variance;
    recorded_on_corpus_ = training_->explained_variance;
    base_model_ = base_model_of(dictionary);
    if (base_model_.empty())
      std::tie(usual_on_english_, usual_on_corpus_) = std::tie(recorded_on_english_, recorded_on_corpus_);
  }
  if (dictionary.resolved.scale || !dictionary.claims.front().input.hook.empty())
    measure_as_its_files_say(english, corpus, plan);
}

void HealthCheck::measure_as_its_files_say(const Ragged<TokenId>& english, const Corpus* corpus,
                                           const PassPlan& plan) try {
  const PretrainedDictionary& given = *use_.dictionary;
  DictionarySettings settings = given.resolved;
  settings.input.hook.clear();
  settings.input.output_hook.clear();
  settings.scale.reset();
  HubSettings hub = HubSettings::from_environment();
  hub.hashes = false;
  PretrainedDictionary own = locate_dictionary(settings, given.model.resolved, hub);
  own.recipe.filter = given.recipe.filter;
  if (own.recipe.hook.name() == given.recipe.hook.name() && own.weights.input_scale == given.weights.input_scale)
    return;
  const PassDictionaries loaded(
      1, [&](Index /*member*/) { return load_dictionary(own, plan.device); }, plan.turns.has_value());
  InputReader reader(*own.model.checkpoint(), {own.recipe}, plan);
  const auto explained_on = [&](const Ragged<TokenId>& text) {
    return reader.encode(text, std::vector<Index>{0}, loaded)[0].reconstruction.explained_variance();
  };
  usual_on_english_ = explained_on(english);
  if (corpus != nullptr) usual_on_corpus_ = explained_on(corpus->sample(health_sample_tokens));
} catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the options give what the files lack, so there is
                               // nothing to compare with
}

Health HealthCheck::judge(const Encoded& on_english, const std::function<Encoded()>& on_corpus,
                          const std::function<HookFit()>& best_rival) const {
  const PretrainedDictionary& dictionary = *use_.dictionary;
  const HealthSample english(on_english, dictionary.config, usual_on_english_);
  Health health{.english = english.figures};
  const std::string overrides = describe_overrides(dictionary);
  if (!overrides.empty()) health.overrides = overrides;
  if (on_corpus) {
    note(fmt::format("health: {} on plain English at {}{}{}", english.describe(), dictionary.recipe.hook.name(),
                     overrides.empty() ? "" : "; ", overrides));
  }
  if (!base_model_.empty() && recorded_on_english_ && !english.repeats(*recorded_on_english_)) {
    note(fmt::format(
        "health: on its own model, {}, the dictionary explained {:.3f} of plain English, and on this one {:.3f}",
        base_model_, *recorded_on_english_, english.figures.explained_variance));
  }
  double least = dictionary.recipe.output ? least_of_a_transcoder : least_explained_variance;
  std::string fault = english.fault(lowered_by_record(least, recorded_on_english_));
  if (!fault.empty() && best_rival && !recorded_on_corpus_ && reads_a_sublayer(dictionary.recipe)) {
    const HookFit rival = best_rival();
    if (rival.explained_variance > std::max(english.figures.explained_variance, least_of_a_sublayer)) {
      fault = fmt::format("it explains more at {}: {:.3f}", rival.hook.name(), rival.explained_variance);
    } else {
      least = least_of_a_sublayer;
      fault = english.fault(least);
    }
  }
  if (fault.empty()) return health;

  // A dictionary of code, or of another language, may fail there and be right.
  std::string faults = fmt::format("on plain English ({})", fault);
  if (on_corpus) {
    const HealthSample corpus(on_corpus(), dictionary.config, usual_on_corpus_);
    health.corpus = corpus.figures;
    if (corpus.is_telling())
      note(fmt::format("health: {} on the first {} tokens", corpus.describe(), with_commas(corpus.figures.tokens)));
    const std::string second =
        corpus.is_telling() ? corpus.fault(lowered_by_record(least, recorded_on_corpus_)) : "too short to tell";
    if (second.empty()) return health;
    faults += fmt::format(" and on the corpus ({})", second);
  } else if (recorded_on_english_ && english.repeats(*recorded_on_english_)) {
    return health;
  }
  health.passed = false;
  report_failure(faults, english, static_cast<bool>(on_corpus));
  return health;
}

void HealthCheck::report_failure(const std::string& faults, const HealthSample& english, bool has_corpus) const {
  const PretrainedDictionary& dictionary = *use_.dictionary;
  // A job with a corpus has printed the dictionary's name and figures already.
  const std::string subject =
      has_corpus ? "the dictionary"
                 : fmt::format("with {}, the dictionary {}", english.describe(), dictionary.description());
  const std::string cause =
      training_ && training_->is_useless()
          ? fmt::format(". Its training failed: it explained {:.3f} of the held-out variance. Train it again",
                        training_->explained_variance)
          : ", so it is most likely fed wrongly. Check:\n" + describe_input(dictionary, english);
  const std::string finding = fmt::format("{} fails the health check {}{}", subject, faults, cause);
  if (use_.rule != HealthRule::binding) {
    warn(finding);
    return;
  }
  bad_input("{}\nIf all of that is as you mean it, go on with --sae.check false{}", finding,
            has_corpus ? "" : ". A dictionary of other text than English is checked on that text by `mechgraph run`");
}

}  // namespace mechgraph
