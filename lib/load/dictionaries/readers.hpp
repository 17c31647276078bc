#pragma once

#include "load/dictionaries/description.hpp"
#include "load/dictionaries/dictionary_folder.hpp"
#include "load/models/tensor_files.hpp"

namespace mechgraph {

// A reader for each library's format. Each refuses, by name, whatever would be encoded wrongly.

/// The layout of version 6, and the flat one before it.
DictionaryDescription read_saelens(DictionaryFolder& folder, const JsonFields& config);
/// EleutherAI's sparsify.
DictionaryDescription read_sparsify(DictionaryFolder& folder, const JsonFields& config);
DictionaryDescription read_dictionary_learning(DictionaryFolder& folder);
DictionaryDescription read_gemma_scope(DictionaryFolder& folder);
DictionaryDescription read_gemma_scope_2(DictionaryFolder& folder);
DictionaryDescription read_llama_scope(DictionaryFolder& folder, const JsonFields& config);
/// OpenMOSS's later layout, which the dictionaries of DeepSeek-R1's distilled Llama have.
DictionaryDescription read_llama_scope_r1(DictionaryFolder& folder, const JsonFields& config);

// In these a dictionary is one file of a folder.

/// Qwen Scope, Goodfire, and the dictionaries of GPT-2's hook_z.
DictionaryDescription read_pickled_dictionary(DictionaryFolder& folder, const std::string& name);
/// layer_N.safetensors of a set of transcoders, or W_enc_N.safetensors of a cross-layer transcoder.
DictionaryDescription read_circuit_tracer(DictionaryFolder& folder, const std::string& name);

/// Where circuit-tracer's config sends its reader for such a file, if it lists files that lie elsewhere.
struct ListedTranscoder {
  std::string repository, file, revision;
  Claim claim;
  std::optional<Index> top_k;
};
std::optional<ListedTranscoder> find_listed_transcoder(DictionaryFolder& folder, const std::string& name);
/// The names of the dictionaries in a folder that has circuit-tracer's config.yaml, in the order of their layers. Where
/// that lists files, layer_N.safetensors stands for each. None for any other folder.
std::vector<std::string> circuit_tracer_set(Repository& repository, const Path& subfolder);

// What they share.

/// Most releases that do not say otherwise.
inline const InputSettings usual_rows{.context_size = 1024, .prepend_bos = true, .center = false};

/// The widths by the encoder's shape, for a format whose config lacks them. The decoder's bias is not subtracted.
DictionaryConfig config_by_shape(const TensorFile& file, const StoredWeights& weights, DictionaryConfig::Kind kind);

/// The groups of the last match of a regular expression, in any letter case. None if there is no match.
std::vector<std::string> find_in_name(const std::string& name, const std::string& pattern);

}  // namespace mechgraph
