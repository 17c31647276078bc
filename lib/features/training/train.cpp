#include "features/training/train.hpp"

#include "base/files.hpp"
#include "base/ini.hpp"
#include "base/progress.hpp"
#include "base/version.hpp"
#include "features/formats/saelens.hpp"
#include "features/training/training_text.hpp"
#include "storage/folder_lock.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// Those that say how to train, not on what.
Options method_options(TrainSettings& settings) {
  return join({{seed_option(settings.seed), settings.compute.precision_option()},
               settings.input.options(),
               settings.trainer.options()});
}

InputRecipe checked_recipe(const TrainSettings& settings) {
  settings.corpus.check();
  if (settings.trainer.k > settings.trainer.latents) {
    bad_input("train.k ({}) is above train.latents ({})", settings.trainer.k, settings.trainer.latents);
  }
  const Architecture model = locate_architecture(settings.model, HubSettings::from_environment());
  if (model.rms_norm && settings.input.center == true) {
    bad_input("SAELens would not centre the inputs of this model, which has RMS norms. Leave out --sae.center");
  }
  return settings.input.or_else({.center = !model.rms_norm}).recipe(model);
}

/// Found and checked.
struct TrainingInputs {
  /// Collective.
  TrainingInputs(const Communicator& comm, const TrainSettings& settings)
      : recipe(comm.root_first([&] { return checked_recipe(settings); })),
        model(comm.root_first([&] {
          return locate_model(settings.model, HubSettings::from_environment(), recipe.hook.blocks_needed());
        })),
        tokenizer(comm.agreed([&] { return Tokenizer(model.tokenizer, model.architecture.vocabulary); })),
        corpus(comm, settings.corpus, tokenizer, model.architecture.bos) {}

  InputRecipe recipe;
  PretrainedModel model;
  Tokenizer tokenizer;
  Corpus corpus;
};

/// The record of this very training, if the folder holds its result; else null. Refuses to replace anything else.
Json finished_training(const Destination& out, const std::string& fingerprint) {
  const Path config = out.folder / saelens_config_file;
  if (!fs::exists(config)) {
    RunFolder{out.folder}.require_no_other_use("", out.force);
    return {};
  }
  const Json record = read_json(config).value("/metadata/mechgraph"_json_pointer, Json::object());
  if (record.value("fingerprint", "") == fingerprint) {
    return fs::exists(out.folder / saelens_weights_file) ? record : Json();
  }
  if (!out.force) {
    bad_input("{} holds another dictionary. Choose another --out, or replace it with --force", out.folder.string());
  }
  return {};
}

/// Collective. Returns this rank's held-out rows.
Ragged<TokenId> run_passes(const Communicator& comm, const TrainingText& text, const TrainerSettings& settings,
                           Trainer& trainer, const std::function<void()>& after_step) {
  const Index rounds = ceil_div(text.tokens(), settings.buffer_tokens * comm.size());
  const Index round_tokens = ceil_div(text.tokens(), rounds * comm.size());
  // A corpus that fits the buffers goes through the model once, and all passes are made over those.
  const Index readings = rounds == 1 ? 1 : settings.passes;
  // Both kinds of work count toward one bar, a token for a token.
  Progress progress("train", "tokens", text.training_tokens() * (readings + settings.passes));
  Ragged<TokenId> held_out;
  for (Index reading = 0; reading < readings; ++reading) {
    TokenStream stream = text.stream();
    for (Round round = stream.next_round(round_tokens); round.tokens > 0; round = stream.next_round(round_tokens)) {
      const TrainingText::Rows rows = text.split(round);
      if (reading == 0) held_out.append(rows.held_out);
      const Index tokens = comm.sum(rows.training.total());
      const Index passes = settings.passes / readings;
      if (trainer.has_learnt(tokens * passes)) progress.advance(tokens * (1 + passes));
      comm.agree([&] {
        if (trainer.has_learnt(tokens * passes)) return;
        trainer.fill(rows.training, [&](Index batch) {
          if (stop_requested()) throw Stopped();
          progress.advance(batch * tokens / rows.training.total(), "running the model");
        });
      });
      for (Index pass = 0; pass < passes; ++pass) {
        trainer.learn(tokens, [&](Index batch, double explained) {
          progress.advance(batch, fmt::format("explained variance {:.3f}", explained));
          after_step();
        });
      }
    }
  }
  trainer.finish();
  return held_out;
}

/// Collective. The same, from the checkpoint if there is one, and saving it from time to time and when asked to stop.
Ragged<TokenId> run_checkpointed(const Communicator& comm, const TrainingText& text, const TrainSettings& settings,
                                 Trainer& trainer, const Path& checkpoint) {
  if (comm.any(comm.is_root() && fs::exists(checkpoint))) {
    comm.agree([&] { trainer.resume(checkpoint); });
    note("train: resuming from its checkpoint");
  }
  Index steps = 0;
  try {
    return run_passes(comm, text, settings.trainer, trainer, [&] {
      comm.stop_if_requested();
      if (++steps % settings.checkpoint_steps == 0 && comm.is_root()) trainer.save_checkpoint(checkpoint);
    });
  } catch (const Stopped&) {
    if (comm.is_root()) trainer.save_checkpoint(checkpoint);
    throw;
  }
}

/// Collective.
Json score(const Communicator& comm, const Encoded& encoded, const DictionaryConfig& config) {
  std::vector<Index> fired(config.d_sae);
  for (const Activation& activation : encoded.codes.values) ++fired[activation.feature];
  comm.sum_in_place(fired);
  std::vector<double> sums = encoded.reconstruction.flatten();
  sums.resize(comm.max(std::ssize(sums)));
  comm.sum_in_place(sums);
  const Index tokens = comm.sum(encoded.codes.rows());
  const double explained = Reconstruction::unflatten(sums).explained_variance();
  return {{"held_out_tokens", tokens},
          {"l0", static_cast<double>(comm.sum(encoded.codes.total())) / tokens},
          {"dead_latents", std::ranges::count(fired, 0)},
          {"explained_variance", std::isnan(explained) ? Json() : Json(explained)}};
}

}  // namespace

Options TrainSettings::options() {
  return join({{seed_option(seed)},
               compute.options(),
               model.options(),
               input.options(),
               corpus.options(),
               trainer.options(),
               {integer_option("checkpoint-steps", checkpoint_steps, 1, 1 << 30, "save this often")}});
}

double check_training(const Communicator& comm, const TrainSettings& settings) {
  const TrainingInputs inputs(comm, settings);
  // Encoder and decoder in fp32: the result, and two checkpoints that also have Adam's moments.
  return 7 * 8.0 * settings.trainer.latents * inputs.model.architecture.d_model;
}

Json train_dictionary(const Communicator& comm, const Device& device, TrainSettings settings, const Destination& out) {
  const Stopwatch stopwatch;
  const TrainingInputs inputs(comm, settings);
  const InputRecipe& recipe = inputs.recipe;
  const PretrainedModel& model = inputs.model;
  const Corpus& corpus = inputs.corpus;
  settings.model = model.resolved;
  settings.input = InputSettings::of(recipe);
  const std::string fingerprint =
      fingerprint_of(fmt::format("{} {} {}", model.sha256, corpus.fingerprint(), corpus.max_tokens().value_or(0)),
                     method_options(settings));
  const TrainingText text(comm, corpus, recipe.context_size - (recipe.prepend_bos ? 1 : 0), settings.seed);

  std::optional<FolderLock> lock;
  Json record;
  comm.on_root([&] {
    lock.emplace(out.folder);
    remove_unfinished_files(out.folder);
    record = finished_training(out, fingerprint);
  });
  if (comm.any(!record.is_null())) {
    note("train: already done");
    return record;
  }

  const std::unique_ptr<Trainer> trainer = comm.agreed([&] {
    return std::make_unique<Trainer>(model, recipe, settings.trainer, settings.seed,
                                     text.training_tokens() * settings.trainer.passes, device, comm.as_team());
  });
  const Path checkpoint = out.folder / fmt::format("checkpoint-{}.safetensors", fingerprint.substr(0, 12));
  const Ragged<TokenId> held_out = run_checkpointed(comm, text, settings, *trainer, checkpoint);
  record = score(comm, comm.agreed([&] { return trainer->encode(held_out); }), trainer->config());
  record.update({{"version", version()},
                 {"fingerprint", fingerprint},
                 {"corpus", settings.corpus.description()},
                 {"latents", settings.trainer.latents},
                 {"training_tokens", text.training_tokens()}});

  comm.on_root([&] {
    // cfg.json marks the folder as finished, so it goes first and comes last.
    fs::remove(out.folder / saelens_config_file);
    trainer->save_weights(out.folder / saelens_weights_file);
    write_file(RunFolder{out.folder}.config(),
               "# Repeat this training with: mechgraph train --config config.ini --out FOLDER\n" +
                   format_ini(join({method_options(settings), settings.model.options(), settings.corpus.options()})));
    write_saelens_config(out.folder / saelens_config_file, trainer->config(), recipe,
                         transformer_lens_name(model.resolved.name), record);
    fs::remove(checkpoint);
  });
  note(fmt::format("train: done in {:.1f} s", stopwatch.seconds()));
  return record;
}

}  // namespace mechgraph
