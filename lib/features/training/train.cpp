#include "features/training/train.hpp"

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/training/training_pass.hpp"
#include "features/training/training_plan.hpp"
#include "job/set_output.hpp"

namespace mechgraph {
namespace {

/// One for each hook, however often and under whichever names it is given.
std::vector<InputRecipe> checked_recipes(const TrainSettings& settings) {
  settings.corpus.check();
  const Index per_hook = std::ssize(settings.each_trainer());
  const std::vector<std::string> hooks = settings.hooks.empty() ? std::vector<std::string>(1) : settings.each_hook();
  const Architecture model = locate_architecture(settings.model, HubSettings::from_environment());
  std::vector<InputRecipe> recipes;
  for (const std::string& hook : hooks) {
    const InputRecipe recipe = checked_recipe(settings, hook, model);
    if (std::ranges::count(recipes, recipe.hook, &InputRecipe::hook) == 0) recipes.push_back(recipe);
  }
  require_set_size(per_hook * std::ssize(recipes));
  return recipes;
}

std::vector<std::string> hook_names(const std::vector<InputRecipe>& recipes) {
  std::vector<std::string> names(recipes.size());
  std::ranges::transform(recipes, names.begin(), [](const InputRecipe& recipe) { return recipe.hook.name(); });
  return names;
}

/// One empty name where no set is asked for.
std::vector<std::string> names_in_set(const TrainSettings& settings, const std::vector<InputRecipe>& recipes) {
  std::vector<std::string> names;
  for (const std::string& hook : hook_names(recipes)) {
    for (const TrainerSettings& trainer : settings.each_trainer()) names.push_back(settings.member_name(hook, trainer));
  }
  return names;
}

/// A training can do without the blocks after its hook.
std::optional<PretrainedModel> locate_whole_model(const ModelSettings& model, int rank) try {
  HubSettings hub = HubSettings::for_rank(rank);
  hub.hashes = false;
  return locate_model(model, hub);
} catch (const InputError& error) {
  if (rank == 0)
    note(fmt::format("train: the loss recovered is left out, since it needs the whole model: {}", error.what()));
  return std::nullopt;
}

/// It tokenises only as much of the corpus as decides that.
Index suitable_batch(const TrainerSettings& settings, const Corpus& corpus) {
  if (corpus.sampled() != nullptr) return settings.batch_for(corpus.expected_tokens());
  return settings.batch_for(corpus.sample(ceil_div(settings.batch * settings.min_steps, settings.passes)).total());
}

/// A job's inputs, found and checked, and its folders, opened.
struct TrainingJob {
  /// Collective.
  TrainingJob(const Communicator& comm, const Destination& out, const TrainSettings& settings, Locking locking)
      : recipes(comm.root_first([&] { return checked_recipes(settings); })),
        output(comm, out, dictionary_set_format, dictionary_format, names_in_set(settings, recipes), locking) {
    Index batch = 0;
    for (const InputRecipe& recipe : recipes) {
      const PretrainedModel model = comm.root_first(
          [&] { return locate_model(settings.model, HubSettings::for_rank(comm.rank()), recipe.blocks_needed()); });
      if (!text) {
        text = std::make_unique<ModelText>(comm, model, recipe.prepend_bos, settings.corpus);
        output.open([&] { return text->corpus.files(); });
        batch = comm.from_root([&] { return suitable_batch(settings.trainer, text->corpus); });
      }
      for (const TrainerSettings& trainer : settings.each_trainer())
        trainees.emplace_back(output.member(std::ssize(trainees)), settings, trainer, batch, recipe, model,
                              text->corpus);
    }
    if (settings.loss_tokens > 0 && std::ranges::any_of(trainees, &Trainee::is_due))
      whole_model = comm.root_first([&] { return locate_whole_model(trainees.front().model.resolved, comm.rank()); });
    if (comm.any(!whole_model)) whole_model.reset();
  }

  std::vector<const Trainee*> due() const {
    std::vector<const Trainee*> found;
    for (const Trainee& trainee : trainees) {
      if (trainee.is_due) found.push_back(&trainee);
    }
    return found;
  }

  /// Collective, and only if a dictionary is due.
  TrainingText training_text(Index seed) const {
    const Trainee& first = *due().front();
    return {first.out->comm(), text->corpus, first.recipe, first.model.architecture.bos, seed};
  }

  /// Collective. `given` are the user's settings.
  void start_set(const TrainSettings& given) {
    TrainSettings settings = trainees.front().resolved;
    settings.hooks = hook_names(recipes);
    // A range of one layer is a set too.
    if (recipes.size() == 1) settings.hooks = given.hooks;
    settings.input.output_hook = given.input.output_hook;
    output.start(
        hook_names(column(trainees, &Trainee::recipe)),
        format_config("training", "train", without_machine_options(settings.options()), trainees.front().origins));
  }

  std::vector<InputRecipe> recipes;
  SetOutput output;
  std::unique_ptr<ModelText> text;
  std::vector<Trainee> trainees;
  std::optional<PretrainedModel> whole_model;
};

}  // namespace

UsedModel trained_model(const TrainSettings& settings, const HubSettings& hub) {
  const Index blocks = blocks_needed(checked_recipes(settings));
  return {locate_model(settings.model, hub, blocks), blocks};
}

JobCost training_cost(const Destination& out, const Machine& machine, const TrainSettings& settings) {
  const TrainingJob job(Communicator::self(), out, settings, Locking::none);
  const std::vector<const Trainee*> due = job.due();
  JobCost cost;
  if (due.empty()) return cost;
  const Index tokens = job.text->corpus.expected_tokens();
  const TrainingSize size = can_tokenize_all(*job.text, tokens)
                                ? TrainingSize::of(job.training_text(settings.seed), machine.ranks)
                                : TrainingSize{tokens, tokens - TrainingText::least_held_out(tokens), machine.ranks};
  note_corpus(*job.text, size.tokens, machine, cost);
  add_training_cost(due, size, job.whole_model.has_value(), machine, cost);
  return cost;
}

std::vector<TrainedDictionary> train_dictionaries(const Communicator& comm, const Destination& out,
                                                  const Device& device, const TrainSettings& settings) {
  const Stopwatch stopwatch;
  TrainingJob job(comm, out, settings, Locking::at_once);
  const std::vector<const Trainee*> due = job.due();
  if (due.empty()) {
    job.start_set(settings);
    note("train: already done");
  } else {
    job.text->prepare(device);
    const Trainee& first = *due.front();
    const TrainingText text = job.training_text(settings.seed);
    if (first.trainer.batch < settings.trainer.batch) {
      note(fmt::format("train: the batch is {} and not {}, since the corpus has only {} tokens",
                       with_commas(first.trainer.batch), with_commas(settings.trainer.batch),
                       with_commas(text.tokens())));
    }
    train_in_passes(due, {&text, &job.text->tokenizer, job.whole_model}, device, [&] { job.start_set(settings); });
    note(fmt::format("train: done in {:.1f} s", stopwatch.seconds()));
  }
  std::vector<TrainedDictionary> trained;
  comm.on_root([&] {
    for (const Trainee& trainee : job.trainees) {
      TrainedDictionary& each = trained.emplace_back(trainee.stored_record());
      if (job.output.is_set()) each.name = settings.member_name(trainee.recipe.hook.name(), trainee.trainer);
    }
  });
  return trained;
}

}  // namespace mechgraph
