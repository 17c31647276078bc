#pragma once

// What a folder of results is, as its ledger and its summary.json or set.json say.

namespace mechgraph {

inline constexpr const char* run_format = "mechgraph.run";
inline constexpr const char* run_set_format = "mechgraph.run-set";
inline constexpr const char* dictionary_format = "mechgraph.dictionary";
inline constexpr const char* dictionary_set_format = "mechgraph.dictionary-set";
inline constexpr const char* circuits_format = "mechgraph.circuits";
inline constexpr const char* circuit_studies_format = "mechgraph.circuit-studies";
inline constexpr const char* effects_format = "mechgraph.effects";
inline constexpr const char* patching_format = "mechgraph.patching";
inline constexpr const char* explained_format = "mechgraph.explained";
inline constexpr const char* attributions_format = "mechgraph.attributions";
inline constexpr const char* steering_format = "mechgraph.steering";
inline constexpr const char* contrast_format = "mechgraph.contrast";
inline constexpr const char* evaluation_format = "mechgraph.evaluation";
inline constexpr const char* sweep_format = "mechgraph.sweep";
inline constexpr const char* corpus_format = "mechgraph.corpus";

}  // namespace mechgraph
