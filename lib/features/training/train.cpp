#include "features/training/train.hpp"

#include "base/progress.hpp"
#include "base/version.hpp"
#include "features/formats/saelens.hpp"
#include "features/training/training_text.hpp"
#include "io/ini.hpp"
#include "io/json_parser.hpp"
#include "io/published_paths.hpp"
#include "text/plain_english.hpp"

namespace mechgraph {
namespace {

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
          return locate_model(settings.model, HubSettings::for_rank(comm.rank()), recipe.hook.blocks_needed());
        })),
        tokenizer(comm.agreed([&] { return Tokenizer(model.tokenizer, model.architecture.vocabulary); })),
        corpus(comm, settings.corpus,
               {&tokenizer, model.architecture.bos, recipe.prepend_bos, model.resolved.name, model.resolved.revision}),
        resolved(settings) {
    comm.broadcast(model.sha256);
    resolved.model = model.resolved;
    resolved.input = InputSettings::of(recipe);
    resolved.corpus.paths = corpus.pinned_paths();
    recipe.filter.masked_ids = corpus.masked_tokens();
    if (!settings.input.center) origins["sae.center"] = "the model";
    // A dictionary of release 0.1.0 without BOS has learnt the outliers, and must not pass for this one.
    fingerprint =
        fingerprint_of(fmt::format("{} {} {}{}", model.sha256, corpus.fingerprint(), corpus.max_tokens().value_or(0),
                                   recipe.prepend_bos ? "" : " without outliers"),
                       method_options(resolved));
  }

  std::string checkpoint() const { return fmt::format("checkpoint-{}.safetensors", checkpoint_fingerprint()); }
  std::string checkpoint_fingerprint() const { return fingerprint.substr(0, 12); }

  InputRecipe recipe;
  PretrainedModel model;
  Tokenizer tokenizer;
  Corpus corpus;
  TrainSettings resolved;
  Origins origins;
  std::string fingerprint;
};

/// The record of this very training, if the folder holds its result; else null. Refuses to replace anything else.
Json finished_training(Output& out, const TrainingInputs& inputs) {
  OwnFiles& files = out.files();
  if (files.fingerprint(saelens_config_file) == inputs.fingerprint &&
      files.is_current(saelens_weights_file, inputs.fingerprint)) {
    return read_json(out.folder() / saelens_config_file).value("/metadata/mechgraph"_json_pointer, Json());
  }
  for (const std::string& name : files.names()) {
    const bool is_other_checkpoint = name.starts_with("checkpoint-") && name != inputs.checkpoint();
    const bool is_other_dictionary = name == saelens_config_file && files.fingerprint(name) != inputs.fingerprint;
    if ((is_other_checkpoint || is_other_dictionary) && !out.is_forced()) {
      bad_input("{} holds another dictionary{}. Choose another --out, or replace it with --force",
                out.folder().string(), is_other_checkpoint ? "'s checkpoint" : "");
    }
    if (is_other_checkpoint) files.retire(name);
  }
  for (const char* name : {saelens_config_file, saelens_weights_file, RunFolder::config_file})
    files.require_replaceable(name);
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
Ragged<TokenId> run_checkpointed(Output& out, const TrainingInputs& inputs, const TrainingText& text,
                                 Trainer& trainer) {
  const Communicator& comm = out.comm();
  if (comm.from_root([&] { return out.files().has(inputs.checkpoint()); })) {
    trainer.resume(out.folder() / inputs.checkpoint());
    note("train: resuming from its checkpoint");
  }
  const auto save = [&] {
    comm.on_root([&] { trainer.save_checkpoint(out.target(inputs.checkpoint(), inputs.checkpoint_fingerprint())); });
  };
  Index steps = 0;
  try {
    return run_passes(comm, text, inputs.resolved.trainer, trainer, [&] {
      comm.stop_if_requested();
      if (++steps % inputs.resolved.checkpoint_steps == 0) save();
    });
  } catch (const Stopped&) {
    save();
    throw;
  }
}

void write_dictionary(OwnFiles& files, const TrainingInputs& inputs, const Trainer& trainer, const Json& record) {
  // cfg.json marks the folder as finished. Delete it before writing the weights, and write it again afterwards.
  files.retire(saelens_config_file);
  trainer.save_weights(files.target(saelens_weights_file, inputs.fingerprint));
  TrainSettings settings = inputs.resolved;
  files.write_exactly(
      RunFolder::config_file,
      format_config("training", "train",
                    join({method_options(settings), settings.model.options(), settings.corpus.options()}),
                    inputs.origins));
  InputRecipe recipe = inputs.recipe;
  // BOS goes without saying.
  if (settings.corpus.mask_tokens.empty()) recipe.filter = {};
  write_saelens_config(files.target(saelens_config_file, inputs.fingerprint), trainer.config(), recipe,
                       transformer_lens_name(settings.model.name), record);
  files.remove(inputs.checkpoint());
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

double check_training(Output& out, const TrainSettings& settings) {
  const TrainingInputs inputs(out.comm(), settings);
  out.open(inputs.corpus.files());
  out.comm().on_root([&] { finished_training(out, inputs); });
  // Encoder and decoder in fp32: the result, and two checkpoints that also have Adam's moments.
  return 7 * 8.0 * settings.trainer.latents * inputs.model.architecture.d_model;
}

Json train_dictionary(Output& out, const Device& device, const TrainSettings& settings) {
  const Stopwatch stopwatch;
  const Communicator& comm = out.comm();
  const TrainingInputs inputs(comm, settings);
  out.open(inputs.corpus.files());
  Json record;
  comm.on_root([&] { record = finished_training(out, inputs); });
  if (comm.any(!record.is_null())) {
    note("train: already done");
    return record;
  }

  const InputRecipe& recipe = inputs.recipe;
  const TrainingText text(comm, inputs.corpus, recipe, inputs.model.architecture.bos, settings.seed);
  const std::unique_ptr<Trainer> trainer = comm.agreed([&] {
    return std::make_unique<Trainer>(inputs.model, recipe, settings.trainer, settings.seed,
                                     text.training_tokens() * settings.trainer.passes, device, comm.as_team());
  });
  const Ragged<TokenId> held_out = run_checkpointed(out, inputs, text, *trainer);
  record = score(comm, comm.agreed([&] { return trainer->encode(held_out); }), trainer->config());
  comm.on_root([&] {
    const double on_english = trainer->encode(plain_english(inputs.tokenizer)).reconstruction.explained_variance();
    record.update({{"version", version()},
                   {"fingerprint", inputs.fingerprint},
                   {"corpus", without_folders(settings.corpus.description())},
                   {"latents", settings.trainer.latents},
                   {"training_tokens", text.training_tokens()},
                   {"english_explained_variance", on_english}});
    write_dictionary(out.files(), inputs, *trainer, record);
  });
  note(fmt::format("train: done in {:.1f} s", stopwatch.seconds()));
  return record;
}

}  // namespace mechgraph
