#include "features/pipeline/source.hpp"

#include "base/progress.hpp"
#include "features/dictionary/encoder.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

ActivationSource::ActivationSource(const Communicator& comm, const RunSettings& settings)
    : comm_(comm),
      dictionary_(comm.root_first(
          [&] { return locate_dictionary(settings.dictionary, settings.model, HubSettings::from_environment()); })),
      tokenizer_(comm.agreed(
          [&] { return Tokenizer(dictionary_.model.tokenizer, dictionary_.model.architecture.vocabulary); })),
      corpus_(comm, settings.corpus, tokenizer_, dictionary_.model.architecture.bos),
      round_tokens_(settings.round_tokens) {
  RunSettings resolved = settings;
  resolve(resolved);
  const Option precision = resolved.compute.precision_option();
  inputs_ = {{"model", {{"name", resolved.model.name}, {"sha256", dictionary_.model.sha256}}},
             {"dictionary", {{"name", dictionary_.description()}, {"sha256", dictionary_.sha256}}},
             {"corpus",
              {{"name", settings.corpus.description()},
               {"sha256", corpus_.fingerprint()},
               {"skipped_texts", corpus_.skipped_texts()},
               {"skipped_files", corpus_.skipped_files()}}},
             {"hook", dictionary_.recipe.hook.name()},
             {"precision", precision.values().front()}};
  if (!dictionary_.neuronpedia.empty()) inputs_["dictionary"]["neuronpedia"] = dictionary_.neuronpedia;
  fingerprint_ = fingerprint_of(fmt::format("{} {} {} {}", dictionary_.model.sha256, dictionary_.sha256,
                                            corpus_.fingerprint(), corpus_.max_tokens().value_or(0)),
                                join({{precision}, resolved.dictionary.input_options()}));
  note(fmt::format("dictionary: {}", dictionary_.description()));
}

void ActivationSource::resolve(RunSettings& settings) const {
  settings.model = dictionary_.model.resolved;
  settings.dictionary = dictionary_.resolved;
  settings.corpus.max_tokens = corpus_.max_tokens();
}

double ActivationSource::estimated_bytes() const {
  return corpus_.estimated_tokens() * (12.0 + 8.0 * dictionary_.config.top_k.value_or(100));
}

CollectionState ActivationSource::inspect(const Path& folder, bool force) const {
  const CollectionState state = inspect_collection(folder, fingerprint_);
  if (state == CollectionState::foreign && !force) {
    bad_input(
        "{} holds activations of another corpus, model, dictionary or precision. Choose another --out, or replace them "
        "with --force",
        folder.string());
  }
  return state;
}

EncodeFunction ActivationSource::load(const Device& device) const {
  return comm_.agreed([&] { return load_encoder(dictionary_, device); });
}

void ActivationSource::collect(const Path& folder, const EncodeFunction& encode, const Device& device) const {
  mechgraph::collect(comm_, {folder, fingerprint_, d_sae(), inputs_, round_tokens_, !device.is_tuned()}, corpus_,
                     tokenizer_, encode);
}

}  // namespace mechgraph
