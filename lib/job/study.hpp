#pragma once

#include "job/document/document.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// Collective, as `compute` is. Runs a stage whose file is a JSON object, which gets the key `fingerprint`. Every rank
/// gets that object as it is stored. --force computes it again. The stage's `make` is not used.
Json ensure_result(Output& out, Stage stage, const std::function<Json()>& compute);

/// A study of features or of circuits: a result in NAME.json, and its tables in NAME.md.
struct StudyJob {
  std::string name;
  /// Relative to the output's folder.
  Path folder;
  std::string format;
  std::string fingerprint;
  /// Collective. Only the root's result is used. A result with the key `skipped` or `omitted` lacked an input, and so
  /// is computed again the next time.
  std::function<Json()> compute;
  /// Builds the tables from the result as it is stored.
  std::function<Document(const Json&)> document;
  /// More files that are made from the result, by name.
  std::map<std::string, std::function<std::string(const Json&)>> views;
  std::vector<std::string> dependents;

  /// For a preview of what the study would refuse.
  Stage stage() const;
};

/// Collective. Computes the study unless it is done. Every rank gets the result.
Json ensure_study(Output& out, const StudyJob& study);

}  // namespace mechgraph
