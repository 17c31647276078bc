#include "features/training/training_pass.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <deque>
#include <numeric>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "engine/dictionary/input_reader.hpp"
#include "engine/dictionary/pass_plan.hpp"
#include "features/inputs/scores.hpp"
#include "features/training/activation_buffer.hpp"
#include "features/training/held_out_loss.hpp"
#include "features/training/trainer.hpp"
#include "features/training/training_plan.hpp"
#include "features/training/training_progress.hpp"
#include "job/save_points.hpp"
#include "load/text/plain_english.hpp"

namespace mechgraph {
namespace {

/// Why a training gave a useless dictionary, as far as its settings can tell.
std::string likely_cause(const TrainerSettings& settings, Index tokens) {
  if (settings.learning_rate > 0.05) return fmt::format("--train.learning-rate {} is too high", settings.learning_rate);
  const Index steps = ceil_div(tokens, settings.batch) * settings.passes;
  // Adam moves a weight by about the rate in each step, and the weights of a row have a length of about 1.
  if (steps * settings.learning_rate < 0.1) {
    return fmt::format("{} steps at a rate of {} are too few: raise --train.passes or --train.learning-rate",
                       with_commas(steps), settings.learning_rate);
  }
  return fmt::format("{} tokens are most likely too few for {} latents: give more text", with_commas(tokens),
                     with_commas(settings.latents));
}

std::string explain_failure(const Trainee& trainee, const TrainingRecord& record) {
  return fmt::format(
      "the dictionary at {} is useless, and was not saved: it explains {:.3f} of the held-out variance, where a "
      "constant explains 0. {}",
      trainee.title, record.explained_variance, likely_cause(trainee.trainer, record.training_tokens));
}

/// Every member function is collective.
class TrainingPass {
 public:
  TrainingPass(std::vector<const Trainee*> trainees, const TrainingText& text, const PassPlan& plan);

  /// From the checkpoints if there are any, and saving them from time to time and when asked to stop.
  void train();
  /// Scores the dictionaries, and writes those that are of use. Returns why each other one failed. `whole_device` has
  /// all the budget.
  std::vector<std::string> finish(const TrainingInputs& inputs, const Device& whole_device);

 private:
  void read_all();
  /// Makes `passes` over the rows, which are this rank's of a round.
  void learn(const Ragged<TokenId>& rows, Index passes, TrainingProgress& progress);
  /// Writes the checkpoint of each member that has taken a step since its last.
  void save();

  std::vector<const Trainee*> trainees_;
  const TrainingText* text_;
  Device device_;
  Communicator comm_;
  const TrainSettings* settings_;
  std::unique_ptr<InputReader> reader_;
  std::deque<Trainer> trainers_;
  /// For each member, the first that has its hook. The buffers are kept under those.
  std::vector<Index> first_of_hook_;
  std::map<Index, ActivationBuffer> buffers_;
  std::set<Index> unsaved_;
  SavePoints save_points_;
  Ragged<TokenId> held_out_;
};

TrainingPass::TrainingPass(std::vector<const Trainee*> trainees, const TrainingText& text, const PassPlan& plan)
    : trainees_(std::move(trainees)),
      text_(&text),
      device_(plan.device),
      comm_(trainees_.front()->out->comm()),
      settings_(&trainees_.front()->resolved),
      save_points_(comm_.as_team(), settings_->checkpoint_steps, [this] { save(); }) {
  std::vector<InputRecipe> recipes;
  for (const Trainee* trainee : trainees_) {
    recipes.push_back(trainee->recipe);
    trainers_.emplace_back(trainee->model, trainee->recipe, trainee->trainer, settings_->seed,
                           text.training_tokens() * trainee->trainer.passes, device_, comm_.as_team());
    first_of_hook_.push_back(std::ranges::find(recipes, trainee->recipe.hook, &InputRecipe::hook) - recipes.begin());
    const DictionaryConfig config = trainers_.back().config();
    buffers_.try_emplace(first_of_hook_.back(), config.d_in + config.d_out.value_or(0), device_);
  }
  // The last has the deepest hook, and so all the files of a sharded model.
  comm_.agree([&] { reader_ = std::make_unique<InputReader>(*trainees_.back()->model.checkpoint(), recipes, plan); });
}

void TrainingPass::save() {
  for (const Index member : std::exchange(unsaved_, {})) {
    const Trainee& trainee = *trainees_[member];
    trainers_[member].save_checkpoint(
        [&] { return trainee.out->target(trainee.checkpoint(), trainee.checkpoint_fingerprint()); });
  }
}

void TrainingPass::train() {
  for (std::size_t member = 0; member < trainees_.size(); ++member) {
    const Trainee& trainee = *trainees_[member];
    if (!trainee.out->has(trainee.checkpoint())) continue;
    trainers_[member].resume(trainee.out->folder() / trainee.checkpoint());
    note(fmt::format("train: resuming from its checkpoint at {}", trainee.title));
  }
  try {
    read_all();
  } catch (const Stopped&) {
    // The signal may have come while the model ran, between two steps.
    save();
    throw;
  }
}

void TrainingPass::read_all() {
  const Index passes = trainees_.front()->trainer.passes;
  const BufferRounds readings(TrainingSize::of(*text_, comm_.size()), trainees_.front()->trainer);
  TrainingProgress progress(trainees_, text_->training_tokens(), readings.count);
  for (Index reading = 0; reading < readings.count; ++reading) {
    TokenStream stream = text_->stream();
    for (Round round = stream.next_round({readings.round_tokens}); round.tokens > 0;
         round = stream.next_round({readings.round_tokens})) {
      const TrainingText::Rows rows = text_->split(round);
      if (reading == 0) held_out_.append(rows.held_out);
      learn(rows.training, passes / readings.count, progress);
    }
  }
}

void TrainingPass::learn(const Ragged<TokenId>& rows, Index passes, TrainingProgress& progress) {
  const Index tokens = comm_.sum(rows.total());
  std::vector<Index> due;
  for (Index member = 0; member < std::ssize(trainers_); ++member) {
    if (trainers_[member].has_learnt(tokens * passes)) {
      progress.add_learnt(member, tokens * passes);
    } else if (std::ranges::count(due, first_of_hook_[member]) == 0) {
      due.push_back(first_of_hook_[member]);
    }
  }
  if (due.empty()) progress.add_read(tokens);
  comm_.agree([&] {
    for (const Index member : due) buffers_.at(member).clear(rows.total());
    reader_->read(rows, due,
                  [&](Index member, const Tensor& inputs, const Tensor& targets, std::span<const Index> /*places*/) {
                    if (stop_requested()) throw Stopped();
                    buffers_.at(member).add(inputs, targets);
                    if (member == due.back()) progress.add_read(inputs.size(0) * tokens / rows.total());
                  });
  });
  for (Index member = 0; member < std::ssize(trainers_); ++member) {
    for (Index pass = 0; pass < passes; ++pass) {
      trainers_[member].learn(buffers_.at(first_of_hook_[member]).rows(), tokens, [&](Index batch, double explained) {
        progress.add_learnt(member, batch, explained);
        unsaved_.insert(member);
        save_points_.after_step();
      });
    }
  }
}

std::vector<std::string> TrainingPass::finish(const TrainingInputs& inputs, const Device& whole_device) {
  buffers_.clear();
  std::vector<TrainingRecord> records;
  std::vector<DictionaryWeights> weights;
  std::vector<Dictionary> dictionaries;
  std::vector<PassMember> members;
  for (std::size_t i = 0; i < trainers_.size(); ++i) {
    const Trainee& trainee = *trainees_[i];
    records.push_back({.version = std::string(version()),
                       .fingerprint = trainee.fingerprint,
                       .corpus = trainee.corpus_name,
                       .kind = trainee.trainer.kind,
                       .latents = trainee.trainer.latents,
                       .training_tokens = text_->training_tokens(),
                       .dead_latents = trainers_[i].silent_latents(text_->training_tokens())});
    dictionaries.emplace_back(trainers_[i].config(), weights.emplace_back(trainers_[i].finish()), device_);
    members.push_back(PassMember::encoding(trainee.recipe, "a trained dictionary", trainers_[i].config(), device_));
  }
  std::vector<Index> all(trainers_.size());
  std::iota(all.begin(), all.end(), 0);
  const std::vector<Encoded> on_held_out =
      comm_.agreed([&] { return reader_->encode(held_out_, all, PassDictionaries(dictionaries)); });
  for (const Index member : all) {
    TrainingRecord& record = records[member];
    CodeTally tally(record.latents);
    tally.add(on_held_out[member]);
    const CodeScores scores = tally.scores(comm_);
    record.held_out_tokens = scores.tokens;
    record.held_out_outliers = scores.outlier_tokens;
    record.l0 = scores.l0;
    record.explained_variance = comm_.broadcast_value(scores.explained_variance);
  }
  comm_.on_root([&] {
    const std::vector<Encoded> on_english =
        reader_->encode(plain_english(*inputs.tokenizer), all, PassDictionaries(dictionaries));
    for (const Index member : all)
      records[member].english_explained_variance = on_english[member].reconstruction.explained_variance();
  });
  reader_.reset();
  if (inputs.whole_model) {
    const std::vector<SplicedScores> losses = held_out_losses(comm_, *inputs.whole_model, members, dictionaries,
                                                              held_out_, settings_->loss_tokens, whole_device);
    for (std::size_t i = 0; i < losses.size(); ++i) records[i].spliced = losses[i];
  }
  std::vector<std::string> failures;
  for (const Index member : all) {
    const Trainee& trainee = *trainees_[member];
    if (records[member].is_useless()) {
      failures.push_back(explain_failure(trainee, records[member]));
      // It would only lead to the same result, and would stand in the way of a training with other options.
      comm_.on_root([&] { trainee.out->files().remove(trainee.checkpoint()); });
    } else {
      trainee.write(trainers_[member].config(), weights[member], text_->trained_rows(), records[member]);
    }
  }
  return failures;
}

}  // namespace

void train_in_passes(const std::vector<const Trainee*>& trainees, const TrainingInputs& inputs, const Device& device,
                     const std::function<void()>& before_writing) {
  const TrainingText& text = *inputs.text;
  const Architecture& model = trainees.front()->model.architecture;
  std::vector<PassMember> members(trainees.size());
  const Communicator& comm = trainees.front()->out->comm();
  const Ragged<Index> passes = comm.agreed([&] {
    std::ranges::transform(trainees, members.begin(), [&](const Trainee* trainee) {
      return training_member(*trainee, TrainingSize::of(text, comm.size()), device);
    });
    return plan_passes(model, members, device);
  });
  if (passes.rows() > 1) {
    note(
        fmt::format("train: {} dictionaries take {} passes of the model, to fit {}. A lower --train.buffer-tokens fits "
                    "more into one",
                    trainees.size(), passes.rows(), device.budget.origin));
  } else if (trainees.size() > 1) {
    note(fmt::format("train: {} dictionaries in one pass of the model", trainees.size()));
  }
  before_writing();
  std::vector<std::string> failures;
  for (Index number = 0; number < passes.rows(); ++number) {
    std::vector<const Trainee*> together;
    std::vector<PassMember> needs;
    for (const Index place : passes[number]) {
      together.push_back(trainees[place]);
      needs.push_back(members[place]);
    }
    const PassPlan plan = plan_pass(model, needs, device);
    note_turns("train", model, needs.front().recipe.context_size, plan);
    TrainingPass pass(together, text, plan);
    pass.train();
    std::ranges::move(pass.finish(inputs, device), std::back_inserter(failures));
  }
  if (!failures.empty()) throw AgreedError(fmt::to_string(fmt::join(failures, "\n")));
}

}  // namespace mechgraph
