#include "live/lens/lens_fit.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/zeros.h>

#include "base/progress.hpp"
#include "features/inputs/pass_cost.hpp"
#include "features/results/lens_file.hpp"
#include "io/hash.hpp"
#include "job/ranks/partition.hpp"
#include "job/save_points.hpp"
#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

constexpr Index lens_text_tokens = 128;
constexpr Index least_lens_text_tokens = lens_skipped_positions + 4;
constexpr Index draws_for_a_text = 100;
constexpr const char* lens_checkpoint = "lens-checkpoint.h5";

Index held_for_lens(const Architecture& model, const Device& device) {
  return Transformer::weight_bytes(model, model.layers(), device, Passes::both) +
         2 * lens_text_tokens * Transformer::tape_bytes_per_token(model, lens_text_tokens);
}

/// On a CPU, each of the `threads` makes a backward pass of its own.
Index bytes_per_lens_target(const Architecture& model, const Device& device, Index threads) {
  return (device.traits().is_accelerator ? 1 : threads) * 2 * lens_text_tokens *
         Transformer::bytes_per_token(model, lens_text_tokens, device);
}

}  // namespace

LensFit::LensFit(PretrainedModel model, std::vector<Hook> hooks, Ragged<TokenId> texts, Precision precision)
    : model_(std::move(model)), hooks_(std::move(hooks)), texts_(std::move(texts)) {
  Json inputs{model_.sha256, precision_name(precision), texts_.offsets, texts_.values};
  for (const Hook hook : hooks_) inputs.push_back(hook.name());
  fingerprint_ = sha256(inputs.dump());
}

Ragged<TokenId> LensFit::draw_texts(ActivationReader& activations, const Architecture& model, bool prepends_bos,
                                    Index count, Index seed) {
  const Index length = std::min(lens_text_tokens, model.max_positions);
  Random random(seed, "lens texts");
  Ragged<TokenId> texts;
  std::set<std::vector<TokenId>> seen;
  for (Index draw = 0; texts.rows() < count && draw < draws_for_a_text * count; ++draw) {
    std::vector<TokenId> text = activations.context(random.below(activations.tokens()), length, 0).tokens;
    if (prepends_bos && text.front() != model.bos) text.insert(text.begin(), model.bos);
    text.resize(std::min(length, std::ssize(text)));
    if (std::ssize(text) >= least_lens_text_tokens && seen.insert(text).second) texts.push_back(text);
  }
  if (texts.rows() == 0)
    bad_input("a lens needs texts of at least {} tokens, and the run's documents are shorter", least_lens_text_tokens);
  return texts;
}

Index LensFit::targets_at_once(const Device& device, Index threads) const {
  const Architecture& model = model_.architecture;
  // On a CPU, the gradients of a few targets stay in its cache.
  return device.budget.less(held_for_lens(model, device), "the model with its backward pass")
      .rows(bytes_per_lens_target(model, device, threads), device.traits().is_accelerator ? 256 : 4);
}

std::string LensFit::centre_name(std::size_t place) const {
  return LensFile::centre_of(place < hooks_.size() ? hooks_[place].name() : LensFile::last_stream);
}

void LensFit::write(const Communicator& comm, const Target& target) const {
  Hdf5Writer file(comm, target, lens_format);
  for (std::size_t i = 0; i < hooks_.size(); ++i)
    file.write<float>(hooks_[i].name(), elements<float>(mean_.matrices[i]), mean_.matrices[i].size(1));
  for (std::size_t i = 0; i < mean_.centres.size(); ++i)
    file.write(centre_name(i), comm.is_root() ? to_vector<float>(mean_.centres[i]) : std::vector<float>());
  file.write("tokens", comm.is_root() ? texts_.values : std::vector<TokenId>());
  file.write_offsets("token_offsets", comm.is_root() ? texts_.offsets : std::vector<Index>{0});
  file.set_attribute("texts", done_);
  file.set_attribute("fingerprint", fingerprint_);
  file.commit();
}

void LensFit::add_all_texts(Output& out, const Device& device) {
  const Communicator& comm = out.comm();
  const Architecture& architecture = model_.architecture;
  const Range mine = BlockPartition{architecture.d_model, comm.size()}.range(comm.rank());
  const Index targets = comm.agreed([&] { return targets_at_once(device, at::get_num_threads()); });
  const bool resumes = out.has(lens_checkpoint);
  comm.agree([&] {
    for (const Hook hook : hooks_) {
      mean_.matrices.push_back(at::zeros({mine.size(), hook.width(architecture)}, at::kFloat));
      mean_.centres.push_back(at::zeros({hook.width(architecture)}, at::kFloat));
    }
    mean_.centres.push_back(at::zeros({architecture.d_model}, at::kFloat));
    if (!resumes) return;
    const Hdf5Reader file(out.folder() / lens_checkpoint, lens_format);
    done_ = file.integer_attribute("texts");
    for (std::size_t i = 0; i < hooks_.size(); ++i)
      mean_.matrices[i].view(-1).copy_(to_tensor(file.read<float>(hooks_[i].name(), mine), {}));
    for (std::size_t i = 0; i < mean_.centres.size(); ++i)
      mean_.centres[i].copy_(to_tensor(file.read<float>(centre_name(i)), {}));
  });
  Transformer model =
      comm.agreed([&] { return Transformer(*model_.checkpoint(), architecture.layers(), device, Passes::both); });
  SavePoints saves(comm.as_team(), {}, [&] { write(comm, out.target(lens_checkpoint, fingerprint_)); });
  for (Progress progress("lens", "texts", texts_.rows(), done_); done_ < texts_.rows(); progress.update(done_)) {
    comm.agree([&] {
      const TextJacobians own = jacobians_of_text(model, texts_[done_], hooks_, mine, targets);
      for (const auto part : {&TextJacobians::matrices, &TextJacobians::centres}) {
        for (std::size_t i = 0; i < (own.*part).size(); ++i)
          (mean_.*part)[i].lerp_((own.*part)[i], 1.0 / static_cast<double>(done_ + 1));
      }
    });
    if (++done_ < texts_.rows()) saves.after_step();
  }
}

Stage LensFit::stage(Output& out, const Device& device) {
  const RunFolder names;
  const auto make = [this, &out, device](const Target& target) {
    if (mean_.matrices.empty()) add_all_texts(out, device);
    write(out.comm(), target);
  };
  return {.name = "lens",
          .file = names.lens(),
          .fingerprint = fingerprint_,
          .dependents = {names.lens_trial()},
          .make = make,
          .checkpoints = {{lens_checkpoint, fingerprint_}}};
}

Work LensFit::work(const Machine& machine, Index files) const {
  const Architecture& model = model_.architecture;
  const double per_token = model.flop_per_token(model.layers(), lens_text_tokens) -
                           model.flop_per_token(std::ranges::min(hooks_).blocks_needed(), lens_text_tokens);
  const Index tokens = texts_.total() - texts_.rows() * (lens_skipped_positions + 1);
  Index bytes = 0;
  for (const Hook hook : hooks_) bytes += model.d_model * hook.width(model) * Index{sizeof(float)};
  return {"lens", per_token * static_cast<double>(tokens * model.d_model),
          held_for_lens(model, machine.device) + targets_at_once(machine.device, machine.threads) *
                                                     bytes_per_lens_target(model, machine.device, machine.threads),
          reading_bytes(model, {}, machine.device) + 2 * bytes / machine.ranks, static_cast<double>(files * bytes)};
}

}  // namespace mechgraph
