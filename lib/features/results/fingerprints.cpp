#include "features/results/fingerprints.hpp"

#include <cmath>

#include "features/activations/sources.hpp"
#include "features/kernels/map_file.hpp"
#include "features/motifs/motif_file.hpp"
#include "features/profiles/profile_file.hpp"
#include "features/results/likeness.hpp"
#include "features/results/logit_file.hpp"
#include "job/migrate/features.hpp"
#include "job/plan.hpp"

namespace mechgraph {
namespace {

std::string fingerprint_of_activations(const RunSummary& summary, const std::vector<std::string>& vocabulary) {
  PartInfo total{.tokens = summary.tokens,
                 .documents = summary.documents,
                 .checksum = std::strtoull(summary.activations_checksum.c_str(), nullptr, 16),
                 .masked = summary.masked_tokens};
  total.nonzeros = std::llround(summary.l0 * (total.tokens - total.masked));
  return activations_fingerprint(summary.d_sae, total, vocabulary);
}

std::string attribute_of(const Hdf5Reader& file, const std::string& name = "fingerprint") {
  return file.text_attribute(name).value_or("");
}

class OwnFileCheck {
 public:
  OwnFileCheck(const RunFolder& folder, const RunSummary& summary, const RunSettings& settings)
      : folder_(folder),
        summary_(&summary),
        settings_(&settings),
        graphs_(folder.graphs()),
        activations_(fingerprint_of_activations(summary, graphs_.vocabulary())) {}

  /// A file comes after those that it was made from, so that the refusal names the one that is foreign.
  void check_all() const {
    require(graphs_.fingerprint() == settings_->graphs_fingerprint(activations_), folder_.graphs());
    require(std::ranges::is_permutation(summary_->kernels, settings_->kernel.types), folder_.summary());
    for (const std::string& kernel : settings_->kernel.types) check_map(kernel);
    check_sources_and_profiles();
    check_motifs();
    check_logits(check_neighbors());
  }

 private:
  void require(bool is_own, const Path& file) const {
    if (is_own) return;
    bad_input(
        "{} is another run's, or was made with other options than those in {}. Put the right one back, or delete it "
        "and repeat the run: mechgraph run --config {} --out {}",
        file.string(), folder_.config().string(), folder_.config().string(), folder_.root.string());
  }

  /// For a file that was made from weights, whose hashes a reader may not know.
  bool is_as_summarized(const Hdf5Reader& file, const Path& name) const {
    auto known = summary_->fingerprints;
    return file.read<FeatureId>("feature_ids") == graphs_.feature_ids() &&
           (!known || (*known)[name] == attribute_of(file));
  }

  void check_map(const std::string& kernel) const {
    const Hdf5Reader map(folder_.map(kernel), map_format);
    const MapRecipe recipe = settings_->map_recipe(kernel);
    require(recipe.kernel->reads == GraphKernel::Reads::decoder
                ? is_as_summarized(map, RunFolder{}.map(kernel)) &&
                      map.read<double>("inertia", {0, 1}).front() == summary_->maps.at(kernel).inertia
                : is_own_map(attribute_of(map), recipe.fingerprint(graphs_.fingerprint())),
            map.path());
  }

  void check_sources_and_profiles() const {
    std::optional<std::string> sources;
    if (std::filesystem::exists(folder_.sources())) {
      const Hdf5Reader file(folder_.sources(), sources_format);
      require(attribute_of(file, "activations") == activations_, file.path());
      sources = attribute_of(file);
    }
    const std::optional<ProfileFile> profiles = ProfileFile::open(folder_.profiles());
    if (!profiles) return;
    const auto has_named = [&](const std::string& kernel) {
      return NamingFiles::of(Hdf5Reader(folder_.map(kernel), map_format)).profiles == profiles->fingerprint();
    };
    // Runs that differ only in their label fields have the same graphs and maps, but for the families' names.
    const std::vector<std::string>& kernels = settings_->kernel.types;
    if (profiles->fingerprint() != profiles_fingerprint(graphs_.fingerprint(), sources.value_or(""), settings_->seed)) {
      require(std::ranges::any_of(kernels, has_named), folder_.profiles());
      require(!sources, folder_.sources());
    }
    for (const std::string& kernel : kernels) require(has_named(kernel), folder_.map(kernel));
  }

  void check_motifs() const {
    const std::string own = settings_->motifs_fingerprint(activations_);
    if (const std::optional<MotifFile> motifs = MotifFile::open(folder_.motifs()))
      require(motifs->fingerprint() == own, motifs->path());
    for (const std::string& kernel : settings_->kernel.types) {
      const std::string used = NamingFiles::of(Hdf5Reader(folder_.map(kernel), map_format)).motifs;
      require(used.empty() || used == own, folder_.map(kernel));
    }
  }

  /// Returns the decoder's hash, if that file has it.
  std::string check_neighbors() const {
    if (!std::filesystem::exists(folder_.neighbors())) return "";
    const std::string stored = attribute_of(Hdf5Reader(folder_.neighbors(), neighbors_format));
    const std::string of_maps = neighbors_fingerprint(folder_, settings_->kernel);
    require(stored.starts_with(of_maps), folder_.neighbors());
    return stored.substr(of_maps.size());
  }

  void check_logits(const std::string& decoder) const {
    if (!std::filesystem::exists(folder_.logits())) return;
    const Hdf5Reader file(folder_.logits(), logits_format);
    require(is_as_summarized(file, RunFolder{}.logits()), file.path());
    const RunInputs& inputs = summary_->inputs;
    if (summary_->fingerprints || decoder.empty() || !inputs.are_known()) return;
    require(attribute_of(file) == logits_fingerprint(graphs_.fingerprint(), decoder, inputs.model.sha256,
                                                     inputs.output_hook.value_or(inputs.hook)),
            file.path());
  }

  RunFolder folder_;
  const RunSummary* summary_;
  const RunSettings* settings_;
  GraphFile graphs_;
  std::string activations_;
};

}  // namespace

std::string stored_fingerprint(const Path& file, const std::string& format) try {
  return std::filesystem::exists(file) ? attribute_of(Hdf5Reader(file, format)) : "";
} catch (const InputError&) {
  return "";
}

std::string profiles_fingerprint(const std::string& graphs, const std::string& sources, Index seed) {
  return fingerprint_of(fmt::format("{} {} {}", graphs, sources, seed), {});
}

std::string logits_fingerprint(const std::string& graphs, const std::string& decoder, const std::string& model,
                               const std::string& hook) {
  return fingerprint_of(graphs + decoder + model + hook, {});
}

std::string neighbors_fingerprint(const RunFolder& folder, KernelSettings kernel) {
  std::string maps;
  for (const std::string& name : kernel_names()) {
    if (std::ranges::count(kernel.types, name) > 0) maps += stored_fingerprint(folder.map(name), map_format);
  }
  return fingerprint_of(maps, kernel.role_options());
}

std::map<std::string, std::string> stored_fingerprints(const RunFolder& folder,
                                                       const std::vector<std::string>& kernels) {
  const RunFolder names;
  std::vector<std::pair<Path, std::string>> files{
      {names.sources(), sources_format}, {names.graphs(), graphs_format}, {names.profiles(), profiles_format},
      {names.motifs(), motifs_format},   {names.logits(), logits_format}, {names.neighbors(), neighbors_format}};
  for (const std::string& kernel : kernels) files.emplace_back(names.map(kernel), map_format);
  std::map<std::string, std::string> found;
  for (const auto& [name, format] : files) {
    if (const std::string stored = stored_fingerprint(folder.root / name, format); !stored.empty())
      found[name] = stored;
  }
  return found;
}

void require_own_files(const RunFolder& folder, const RunSummary& summary, const RunSettings& settings) {
  OwnFileCheck(folder, summary, settings).check_all();
}

}  // namespace mechgraph
