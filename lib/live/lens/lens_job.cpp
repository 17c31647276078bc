#include "live/lens/lens_job.hpp"

#include "engine/dictionary/logit_lens.hpp"
#include "features/pipeline/detail_stages.hpp"
#include "features/pipeline/results.hpp"
#include "job/migrate/results.hpp"
#include "job/set_output.hpp"
#include "live/lens/lens_trial.hpp"

namespace mechgraph {
namespace {

RunModel& only_model(LiveModel& model) {
  if (model.models().size() > 1)
    bad_input("the runs of {} differ in their model or in how it reads text. Fit a lens for each",
              model.folder().string());
  return model.models().front();
}

LensFit fit_for(LiveModel& model, RunModel& weights, const LensSettings& settings) {
  const Architecture& architecture = weights.architecture();
  if (settings.first_block >= architecture.layers())
    bad_input("lens.first-block is {}, but the model has {} blocks", settings.first_block.value(),
              architecture.layers());
  std::set<Hook> hooks;
  for (Index layer = settings.first_block.value_or(architecture.layers()); layer + 1 < architecture.layers(); ++layer)
    hooks.insert({layer, Hook::Point::resid_post});
  for (const RunModel::Member& member : weights.members()) {
    require_steerable(member.dictionary);
    require_logit_lens(member.dictionary.recipe.predicted());
    hooks.insert(member.dictionary.recipe.predicted());
  }
  const PretrainedDictionary& first = weights.members().front().dictionary;
  ActivationReader activations = model.runs().front().reader().read_activations();
  PretrainedModel whole = weights.whole_files();
  whole.sha256 = model.runs().front().reader().lens_identity();
  return {whole,
          {hooks.begin(), hooks.end()},
          LensFit::draw_texts(activations, architecture, first.recipe.prepend_bos, settings.texts, settings.seed),
          weights.precision()};
}

}  // namespace

Options LensSettings::options() {
  return {integer_option("lens.texts", texts, 1, 100'000, "stretches of the run's text to fit on, of 128 tokens each"),
          integer_option("lens.first-block", first_block, 0, 1 << 20, "none",
                         "fit the stream after this block and all later ones too, for probe --lens; none is fastest"),
          integer_option("lens.features", features, 2, 1024, "features to ablate, to see which lens predicts better"),
          seed_option(seed)};
}

LensJob::LensJob(const Communicator& comm, LiveModel& model, LensSettings settings, bool force, Locking locking)
    : comm_(comm),
      model_(&model),
      settings_(settings),
      weights_(comm.root_first([&] { return &only_model(model); })),
      fit_(comm.root_first([&] { return fit_for(model, *weights_, settings_); })) {
  const RunFolder names;
  for (const LiveRun& run : model.runs()) {
    const RunFolder& folder = run.reader().folder;
    outputs_.emplace_back(comm, Destination{folder.root, force}, run_format, locking)
        .start({.texts = {folder.graphs()},
                .costly = {{names.lens(), fit_.fingerprint(), "a lens of other texts, blocks or weights"}},
                .late_files = {names.lens_trial()}});
    if (comm.any(run.is_outdated()))
      throw AgreedError(fmt::format("{} has just changed. Try again", folder.root.string()));
  }
}

Stage LensJob::trial_stage(Index place) {
  const RunReader& run = model_->runs()[place].reader();
  const std::string fingerprint =
      fingerprint_of(fit_.fingerprint() + run.lens_identity() + run.graphs.fingerprint(), settings_.options());
  const auto make = [this, place, &run, fingerprint](const Target& target) {
    const Hook hook = weights_->find(place)->dictionary.recipe.predicted();
    const Tensor jacobian = comm_.agreed([&] {
      return to_tensor(Hdf5Reader(run.folder.lens(), lens_format).read<float>(hook.name()), {})
          .view({weights_->architecture().d_model, -1});
    });
    LensTrial trial = try_lenses(comm_, *model_, place, jacobian, settings_.features, settings_.seed);
    trial.fingerprint = fingerprint;
    trial.lens_fingerprint = fit_.fingerprint();
    trial.identity = run.lens_identity();
    trial.texts = fit_.texts();
    comm_.on_root([&] { write_json(target, trial); });
  };
  return {"trial", RunFolder{}.lens_trial(), fingerprint, {}, make};
}

void LensJob::take_up_lens(Index place) {
  const RunReader& run = model_->runs()[place].reader();
  Output& out = outputs_[place];
  const Activations activations(comm_, run.activations());
  const RunSettings settings = comm_.agreed([&] { return model_->settings_of(place); });
  const DetailStages stages(out, settings, activations);
  out.ensure(stages.with_weights(weights_->device(), /*has_collected=*/false));
  comm_.on_root([&] {
    RunSummary summary = run.summary;
    write_results(out.files(), run.settings.kernel.types, summary);
    out.finish(summary);
  });
}

void LensJob::run(const std::function<void(Index, Output&, const LensTrial&)>& then) {
  const Device& device = weights_->device();
  const auto for_each_run = [&](const std::function<void(Index)>& work) {
    for (Index place = 0; place < std::ssize(outputs_); ++place)
      about_member(model_->runs()[place].name(), [&] { work(place); });
  };
  for_each_run([&](Index place) { outputs_[place].ensure({fit_.stage(outputs_[place], device)}); });
  for_each_run([&](Index place) { outputs_[place].ensure({trial_stage(place)}); });
  weights_->unload();
  for_each_run([&](Index place) {
    take_up_lens(place);
    then(place, outputs_[place],
         comm_.agreed([&] { return read_result<LensTrial>(RunFolder{outputs_[place].folder()}.lens_trial()); }));
  });
}

JobCost LensJob::cost(const Machine& machine) {
  JobCost cost;
  Index lenses = 0;
  for (Output& preview : outputs_) lenses += std::ssize(preview.due({fit_.stage(preview, machine.device)}));
  if (lenses > 0) cost.add(machine, fit_.work(machine, lenses));
  for (Index place = 0; place < std::ssize(outputs_); ++place) {
    if (outputs_[place].due({trial_stage(place)}).empty()) continue;
    const double each = 2 * trial_contexts * WholeModel::flop(weights_->architecture(), trial_context_tokens + 2, 1);
    cost.add(machine, {"trial", each * static_cast<double>(settings_.features),
                       machine.taken_by(weights_->beside_whole({place}, machine.device).budget)});
  }
  return cost;
}

}  // namespace mechgraph
