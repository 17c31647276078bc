#include "features/training/training_pass.hpp"

#include <deque>
#include <numeric>

#include "base/progress.hpp"
#include "base/version.hpp"
#include "features/dictionary/input_reader.hpp"
#include "features/dictionary/pass_plan.hpp"
#include "features/training/trainer.hpp"
#include "text/plain_english.hpp"

namespace mechgraph {
namespace {

/// How the text is dealt to the buffers.
struct Readings {
  Readings(const TrainingText& text, const TrainerSettings& settings, int ranks) {
    const Index rounds = ceil_div(text.tokens(), settings.buffer_tokens * ranks);
    round_tokens = ceil_div(text.tokens(), rounds * ranks);
    // A corpus that fits the buffers goes through the model once, and all passes are made over those.
    count = rounds == 1 ? 1 : settings.passes;
  }

  /// For each rank.
  Index round_tokens;
  /// Of the whole text.
  Index count;
};

PassMember training_member(const Trainee& trainee, const TrainingText& text) {
  const TrainerSettings& settings = trainee.resolved.trainer;
  const Index row = trainee.model.architecture.d_model * Index{sizeof(float)};
  // A round ends with a whole segment.
  const Index tokens = std::min(Readings(text, settings, trainee.out->comm().size()).round_tokens + segment_tokens,
                                text.training_tokens());
  // Encoder and decoder, each with its gradient and Adam's two moments.
  return {
      trainee.recipe,
      fmt::format("the training at {}, with its --train.latents and --train.buffer-tokens", trainee.recipe.hook.name()),
      (tokens + 8 * settings.latents) * row, (settings.latents + 4 * settings.batch) * row};
}

/// Collective.
Json score(const Communicator& comm, const Encoded& encoded, const DictionaryConfig& config) {
  std::vector<Index> fired(config.d_sae);
  for (const Activation& activation : encoded.codes.values) ++fired[activation.feature];
  comm.sum_in_place(fired);
  std::vector<double> sums = encoded.reconstruction.flatten();
  sums.resize(comm.max(std::ssize(sums)));
  comm.sum_in_place(sums);
  const Index tokens = comm.sum(encoded.codes.rows() - encoded.masked);
  const Reconstruction reconstruction = Reconstruction::unflatten(sums);
  const double explained = reconstruction.explained_variance();
  return {{"held_out_tokens", tokens},
          {"held_out_outliers", tokens - static_cast<Index>(reconstruction.tokens)},
          {"l0", static_cast<double>(comm.sum(encoded.codes.total())) / std::max<Index>(tokens, 1)},
          {"dead_latents", std::ranges::count(fired, 0)},
          {"explained_variance", std::isnan(explained) ? Json() : Json(explained)}};
}

/// Every member function is collective.
class TrainingPass {
 public:
  /// `device` is that of `left_for_batches`.
  TrainingPass(std::vector<const Trainee*> trainees, const TrainingText& text, const Device& device);

  /// From the checkpoints if there are any, and saving them from time to time and when asked to stop.
  void train();
  /// Scores and writes the dictionaries, and returns their records on the root.
  std::vector<Json> finish(const Tokenizer& tokenizer);

 private:
  void read_all();
  /// Makes `passes` over the rows, which are this rank's of a round.
  void learn(const Ragged<TokenId>& rows, Index passes, Progress& progress);
  void save(Index member);

  std::vector<const Trainee*> trainees_;
  const TrainingText* text_;
  Device device_;
  Communicator comm_;
  const TrainSettings* settings_;
  std::unique_ptr<InputReader> reader_;
  std::deque<Trainer> trainers_;
  std::vector<Index> steps_;
  Ragged<TokenId> held_out_;
};

TrainingPass::TrainingPass(std::vector<const Trainee*> trainees, const TrainingText& text, const Device& device)
    : trainees_(std::move(trainees)),
      text_(&text),
      device_(device),
      comm_(trainees_.front()->out->comm()),
      settings_(&trainees_.front()->resolved),
      steps_(trainees_.size()) {
  std::vector<InputRecipe> recipes;
  for (const Trainee* trainee : trainees_) {
    recipes.push_back(trainee->recipe);
    trainers_.emplace_back(trainee->model, trainee->recipe.hook, settings_->trainer, settings_->seed,
                           text.training_tokens() * settings_->trainer.passes, device, comm_.as_team());
  }
  // The last has the deepest hook, and so all the files of a sharded model.
  comm_.agree([&] { reader_ = std::make_unique<InputReader>(*trainees_.back()->model.checkpoint(), recipes, device); });
}

void TrainingPass::save(Index member) {
  const Trainee& trainee = *trainees_[member];
  comm_.on_root([&] {
    trainers_[member].save_checkpoint(trainee.out->target(trainee.checkpoint(), trainee.checkpoint_fingerprint()));
  });
}

void TrainingPass::train() {
  for (std::size_t member = 0; member < trainees_.size(); ++member) {
    const Trainee& trainee = *trainees_[member];
    if (!comm_.from_root([&] { return trainee.out->files().has(trainee.checkpoint()); })) continue;
    trainers_[member].resume(trainee.out->folder() / trainee.checkpoint());
    note(fmt::format("train: resuming from its checkpoint at {}", trainee.recipe.hook.name()));
  }
  try {
    read_all();
  } catch (const Stopped&) {
    for (Index member = 0; member < std::ssize(trainers_); ++member) save(member);
    throw;
  }
}

void TrainingPass::read_all() {
  const Index passes = settings_->trainer.passes;
  const Readings readings(*text_, settings_->trainer, comm_.size());
  // Both kinds of work count toward one bar, a token for a token.
  Progress progress("train", "tokens", text_->training_tokens() * (readings.count + passes * std::ssize(trainers_)));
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

void TrainingPass::learn(const Ragged<TokenId>& rows, Index passes, Progress& progress) {
  const Index tokens = comm_.sum(rows.total());
  std::vector<Index> due;
  for (Index member = 0; member < std::ssize(trainers_); ++member) {
    if (trainers_[member].has_learnt(tokens * passes)) {
      progress.advance(tokens * passes);
    } else {
      due.push_back(member);
    }
  }
  if (due.empty()) progress.advance(tokens);
  comm_.agree([&] {
    for (const Index member : due) trainers_[member].clear(rows.total());
    reader_->read(rows, due, [&](Index member, const Tensor& inputs, std::span<const Index> /*places*/) {
      if (stop_requested()) throw Stopped();
      trainers_[member].add(inputs);
      if (member == due.back()) progress.advance(inputs.size(0) * tokens / rows.total(), "running the model");
    });
  });
  for (Index member = 0; member < std::ssize(trainers_); ++member) {
    for (Index pass = 0; pass < passes; ++pass) {
      trainers_[member].learn(tokens, [&](Index batch, double explained) {
        progress.advance(batch, fmt::format("explained variance {:.3f}", explained));
        comm_.stop_if_requested();
        if (++steps_[member] % settings_->checkpoint_steps == 0) save(member);
      });
    }
  }
}

std::vector<Json> TrainingPass::finish(const Tokenizer& tokenizer) {
  const DictionaryConfig config = trainers_.front().config();
  std::vector<DictionaryWeights> weights;
  std::vector<Dictionary> dictionaries;
  dictionaries.reserve(trainers_.size());
  for (Trainer& trainer : trainers_) dictionaries.emplace_back(config, weights.emplace_back(trainer.finish()), device_);
  std::vector<Index> all(trainers_.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Json> records;
  for (const Encoded& encoded : comm_.agreed([&] { return reader_->encode(held_out_, all, dictionaries); }))
    records.push_back(score(comm_, encoded, config));
  comm_.on_root([&] {
    const std::vector<Encoded> on_english = reader_->encode(plain_english(tokenizer), all, dictionaries);
    for (const Index member : all) {
      records[member].update({{"version", version()},
                              {"fingerprint", trainees_[member]->fingerprint},
                              {"corpus", trainees_[member]->corpus_name},
                              {"latents", config.d_sae},
                              {"training_tokens", text_->training_tokens()},
                              {"english_explained_variance", on_english[member].reconstruction.explained_variance()}});
      trainees_[member]->write(config, weights[member], records[member]);
    }
  });
  return records;
}

}  // namespace

std::vector<Json> train_in_passes(const std::vector<const Trainee*>& trainees, const TrainingText& text,
                                  const Tokenizer& tokenizer, const Device& device,
                                  const std::function<void()>& before_writing) {
  const Architecture& model = trainees.front()->model.architecture;
  std::vector<PassMember> members(trainees.size());
  std::ranges::transform(trainees, members.begin(),
                         [&](const Trainee* trainee) { return training_member(*trainee, text); });
  const Ragged<Index> passes =
      trainees.front()->out->comm().agreed([&] { return plan_passes(model, members, device); });
  if (passes.rows() > 1) {
    note(
        fmt::format("train: {} dictionaries take {} passes of the model, to fit {}. A lower --train.buffer-tokens fits "
                    "more into one",
                    trainees.size(), passes.rows(), device.budget.origin));
  } else if (trainees.size() > 1) {
    note(fmt::format("train: {} dictionaries in one pass of the model", trainees.size()));
  }
  before_writing();
  std::vector<Json> records(trainees.size());
  for (Index number = 0; number < passes.rows(); ++number) {
    std::vector<const Trainee*> together;
    std::vector<PassMember> needs;
    for (const Index place : passes[number]) {
      together.push_back(trainees[place]);
      needs.push_back(members[place]);
    }
    TrainingPass pass(together, text, left_for_batches(model, needs, device));
    pass.train();
    const std::vector<Json> made = pass.finish(tokenizer);
    for (std::size_t i = 0; i < made.size(); ++i) records[passes[number][i]] = made[i];
  }
  return records;
}

}  // namespace mechgraph
