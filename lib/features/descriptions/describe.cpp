#include "features/descriptions/describe.hpp"

#include "base/strings.hpp"
#include "features/descriptions/controls.hpp"
#include "features/descriptions/description_store.hpp"
#include "features/descriptions/judging.hpp"
#include "features/motifs/wording.hpp"
#include "features/results/logit_file.hpp"

namespace mechgraph {
namespace {

/// The features whose windows are drawn together, and whose prompts are held together.
constexpr Index features_per_round = 512;
/// After this many failures in a row the cause is not the feature, and more requests would only cost money.
constexpr Index most_failures_in_a_row = 20;
constexpr std::size_t most_causes_listed = 8;
constexpr std::size_t promoted_tokens_shown = 5;

class DescribeJob {
 public:
  /// The run, the files and the settings must outlive the job.
  DescribeJob(const RunReader& run, OwnFiles& files, const DescribeSettings& settings)
      : run_(&run),
        settings_(&settings),
        client_(settings.chat),
        store_(run, files, settings.dry_run),
        controls_(run),
        writing_(settings.writing_fingerprint(run)),
        scoring_(settings.scoring_fingerprint(run)),
        result_{settings.llm, settings.judge_name()} {}

  DescribeResult run(const std::vector<FeatureId>& features);

 private:
  /// The feature's descriptions that this job is about.
  std::vector<Description> descriptions_of(FeatureId feature) const;
  bool needs_writing(FeatureId feature) const;
  bool needs_scores(const Description& description) const;
  /// The most requests that a feature can need.
  Index requests_for(FeatureId feature) const;
  /// The features that need requests. Any that an earlier call has failed at come last, so that they hold up no others.
  std::vector<FeatureId> due_features(const std::vector<FeatureId>& features) const;
  void warn_of_other_inputs(const std::vector<FeatureId>& features) const;

  std::string prompt_for(FeatureId feature, const FeatureSample& sample) const;
  Judging judging_of(FeatureId feature, const FeatureSample& sample) const;
  void work_on(const std::vector<FeatureId>& due, Index requests);
  void write(std::span<const FeatureId> features, const std::vector<FeatureSample>& samples);
  void score(std::span<const FeatureId> features, const std::vector<FeatureSample>& samples);
  void ask(const std::string& model, const std::vector<std::string>& prompts,
           const std::function<void(Index, const ChatAnswer&)>& take);
  /// Counts how an answer turned out. `cause` is worded to follow a count, and is empty for a success.
  void count_outcome(const std::string& cause);

  const RunReader* run_;
  const DescribeSettings* settings_;
  ChatClient client_;
  DescriptionStore store_;
  Controls controls_;
  std::string writing_, scoring_;
  DescribeResult result_;
  std::optional<Progress> progress_;
  Index successes_ = 0, failures_in_a_row_ = 0;
};

std::vector<Description> DescribeJob::descriptions_of(FeatureId feature) const {
  std::vector<Description> found;
  if (const Description* written = store_.written(feature, settings_->llm); written != nullptr && !settings_->imported)
    found.push_back(*written);
  for (const Description& description : run_->descriptions.of(feature)) {
    if (settings_->imported && description.is_imported()) found.push_back(store_.with_scores(description));
  }
  return found;
}

bool DescribeJob::needs_writing(FeatureId feature) const {
  const Description* written = store_.written(feature, settings_->llm);
  return !settings_->imported && (written == nullptr || (settings_->again && written->fingerprint != writing_));
}

bool DescribeJob::needs_scores(const Description& description) const {
  // A description that was written from other windows is not scored, since its examples may be among the tests.
  if (settings_->sizes.tests == 0 || description.fingerprint.value_or(writing_) != writing_) return false;
  const DescriptionScores* scores = scores_by(description, result_.judge);
  return scores == nullptr || (settings_->again && scores->fingerprint != scoring_);
}

Index DescribeJob::requests_for(FeatureId feature) const {
  const Index tests = settings_->sizes.tests;
  const Index per_judging = 2 * (ceil_div(2 * tests, settings_->batch) + 2 * ceil_div(tests, settings_->batch));
  if (needs_writing(feature)) return 1 + per_judging;
  return per_judging *
         std::ranges::count_if(descriptions_of(feature), [&](const auto& each) { return needs_scores(each); });
}

std::vector<FeatureId> DescribeJob::due_features(const std::vector<FeatureId>& features) const {
  std::vector<FeatureId> due;
  Index passed_over = 0;
  for (const FeatureId feature : features) {
    if (requests_for(feature) > 0) {
      due.push_back(feature);
    } else {
      passed_over = std::ssize(due);
    }
  }
  std::ranges::rotate(due, due.begin() + passed_over);
  return due;
}

void DescribeJob::warn_of_other_inputs(const std::vector<FeatureId>& features) const {
  Index count = 0;
  for (const FeatureId feature : features) {
    count += std::ranges::count_if(descriptions_of(feature), [&](const Description& description) {
      const DescriptionScores* scores = settings_->sizes.tests > 0 ? scores_by(description, result_.judge) : nullptr;
      return description.fingerprint.value_or(writing_) != writing_ ||
             (scores != nullptr && scores->fingerprint != scoring_);
    });
  }
  if (count == 0 || settings_->again) return;
  warn(
      fmt::format("{} descriptions were written or scored on another text or with other options, and stay as they are. "
                  "--again replaces them",
                  with_commas(count)));
}

std::string DescribeJob::prompt_for(FeatureId feature, const FeatureSample& sample) const {
  const Index row = run_->row_of(feature);
  std::vector<TokenId> promoted =
      read_logits(run_->folder.logits(), {row, row + 1}).value_or(ExtremeLogits()).top.tokens;
  promoted.resize(std::min(promoted.size(), promoted_tokens_shown));
  const ScoredMotif motif = run_->motifs ? run_->motifs->read(feature) : ScoredMotif();
  return writing_prompt(sample.examples, motif.holds() ? in_words(motif.motif, run_->vocabulary) : "", promoted,
                        run_->vocabulary);
}

Judging DescribeJob::judging_of(FeatureId feature, const FeatureSample& sample) const {
  return {sample, run_->vocabulary, settings_->batch, Random(run_->settings.seed, "judging", feature)};
}

void DescribeJob::count_outcome(const std::string& cause) {
  failures_in_a_row_ = cause.empty() ? 0 : failures_in_a_row_ + 1;
  successes_ += cause.empty() ? 1 : 0;
  if (cause.empty()) return;
  const bool is_listed = result_.failed.contains(cause) || result_.failed.size() < most_causes_listed;
  ++result_.failed[is_listed ? cause : "failed for other causes"];
  if (failures_in_a_row_ == most_failures_in_a_row)
    fail("{} descriptions in a row have failed. The last {}", failures_in_a_row_, cause);
}

void DescribeJob::ask(const std::string& model, const std::vector<std::string>& prompts,
                      const std::function<void(Index, const ChatAnswer&)>& take) {
  if (settings_->dry_run) {
    if (!result_.first_prompt && !prompts.empty()) result_.first_prompt = prompts.front();
    return;
  }
  const auto count_and_take = [&](Index place, const ChatAnswer& answer) {
    progress_.value().advance(1);
    take(place, answer);
  };
  client_.ask(model, prompts, count_and_take, [&] { store_.save_if_due(); });
}

void DescribeJob::write(std::span<const FeatureId> features, const std::vector<FeatureSample>& samples) {
  std::vector<FeatureId> asked;
  std::vector<std::string> prompts;
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (!needs_writing(features[i])) continue;
    if (samples[i].examples.empty()) {
      ++result_.failed["could not be written: the feature fires only in held-out documents"];
      continue;
    }
    asked.push_back(features[i]);
    prompts.push_back(prompt_for(features[i], samples[i]));
  }
  ask(settings_->llm, prompts, [&](Index place, const ChatAnswer& answer) {
    const std::string text = description_in(answer.text);
    if (!text.empty()) store_.put({{describe_source, settings_->llm}, asked[place], text, {}, writing_});
    const std::string fault = answer.fault.empty() ? "the answer has no description" : answer.fault;
    count_outcome(text.empty() ? "could not be written: " + fault : "");
  });
  // In the features' order, so that the controls do not depend on which answer came first.
  for (const FeatureId feature : asked) {
    if (const Description* written = store_.written(feature, settings_->llm)) controls_.add(*written);
  }
}

void DescribeJob::score(std::span<const FeatureId> features, const std::vector<FeatureSample>& samples) {
  struct Scoring {
    Description description;
    Index control, first_prompt;
    Judging judging;
    std::string fault = "the judge did not answer with a yes or no for each window. A lower --describe.batch may help";
  };
  std::vector<Scoring> scorings;
  std::vector<std::string> prompts;
  for (std::size_t i = 0; i < features.size(); ++i) {
    for (const Description& description : descriptions_of(features[i])) {
      if (!needs_scores(description)) continue;
      if (!can_be_scored(samples[i])) {
        ++result_.failed[fmt::format("could not be scored: the feature fires in fewer than {} held-out windows",
                                     least_test_windows)];
        continue;
      }
      const Control control = controls_.draw(description);
      scorings.push_back({description, control.feature, std::ssize(prompts), judging_of(features[i], samples[i])});
      std::ranges::move(scorings.back().judging.prompts(description.text, control.text), std::back_inserter(prompts));
    }
  }
  ask(result_.judge, prompts, [&](Index place, const ChatAnswer& answer) {
    Scoring& scoring = *(std::ranges::upper_bound(scorings, place, {}, &Scoring::first_prompt) - 1);
    scoring.judging.take(place - scoring.first_prompt, answer.text);
    if (!answer.fault.empty()) scoring.fault = answer.fault;
    if (!scoring.judging.is_over()) return;
    std::optional<DescriptionScores> scores = scoring.judging.scores();
    if (scores) {
      scores->judge = result_.judge;
      scores->control_feature = scoring.control;
      scores->fingerprint = scoring_;
      store_.add_scores(scoring.description, *scores);
    }
    count_outcome(scores ? "" : "could not be scored: " + scoring.fault);
  });
}

void DescribeJob::work_on(const std::vector<FeatureId>& due, Index requests) {
  if (!run_->vocabulary.is_known())
    bad_input("{} has no text to show a language model: its activations came without a vocabulary.json",
              run_->folder.root.string());
  run_->read_activations();
  const Activations activations(Communicator::self(), run_->activations());
  const WindowSampler sampler(activations, settings_->sizes, run_->settings.seed);
  if (!settings_->dry_run) {
    note(fmt::format("describe: {} features need at most {} requests to {}", with_commas(std::ssize(due)),
                     with_commas(requests), client_.address()));
  }
  progress_.emplace("describe", "requests", requests);
  for (Index first = 0; first < std::ssize(due) && !result_.first_prompt; first += features_per_round) {
    const std::span round = std::span(due).subspan(first, std::min(features_per_round, std::ssize(due) - first));
    const std::vector<FeatureSample> samples = sampler.sample(round);
    write(round, samples);
    score(round, samples);
    store_.save();
  }
  progress_.reset();
}

DescribeResult DescribeJob::run(const std::vector<FeatureId>& features) {
  warn_of_other_inputs(features);
  const std::vector<FeatureId> due = due_features(features);
  Index requests = 0;
  for (const FeatureId feature : due) requests += requests_for(feature);
  if (settings_->dry_run) result_.most_requests = requests;
  try {
    due.empty() ? note("describe: already done") : work_on(due, requests);
  } catch (const std::exception&) {
    store_.save();
    throw;
  }
  result_.features = std::ssize(features);
  for (const FeatureId feature : features)
    std::ranges::move(descriptions_of(feature), std::back_inserter(result_.descriptions));
  result_.usage = client_.usage();
  result_.has_only_failed = successes_ == 0 && failures_in_a_row_ > 0;
  result_.summarize();
  return result_;
}

}  // namespace

DescribeResult describe_run(Output& out, const DescribeSettings& settings, bool is_member) {
  const RunReader run = RunReader::open(out.folder(), out);
  DescribeResult result;
  out.comm().on_root([&] {
    const std::vector<FeatureId> features = settings.chosen_features(run, is_member);
    if (settings.imported && features.empty())
      bad_input("none of these features has an imported explanation. `mechgraph report --explanations` imports them");
    // So that a table of the user's in the way is found before anything is paid for.
    if (!settings.dry_run && !out.destination().force) out.files().require_replaceable(RunFolder{}.features());
    result = DescribeJob(run, out.files(), settings).run(features);
  });
  return result;
}

}  // namespace mechgraph
