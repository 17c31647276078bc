#pragma once

#include <map>

#include "base/progress.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// A run's descriptions.json while `describe` adds to it. It belongs to no stage, so no other job removes it.
class DescriptionStore {
 public:
  /// Refuses a file of another dictionary, and one that could not be replaced. `files` must outlive it.
  DescriptionStore(const RunReader& run, OwnFiles& files, bool is_read_only);

  /// The description that `llm` has written of the feature. Null if there is none.
  const Description* written(Index feature, const std::string& llm) const;
  /// An imported description, with the scores that it has been given so far.
  const Description& with_scores(const Description& imported) const;
  /// Stores a description, in place of the one that the same model wrote of that feature.
  void put(const Description& description);
  /// Stores scores, in place of earlier ones by the same judge.
  void add_scores(const Description& description, const DescriptionScores& scores);

  /// Saves every second, or less often if saving would take over a twentieth of the time. A kill loses only what came
  /// since.
  void save_if_due();
  void save();

 private:
  /// The feature; the model, for one that was written; the text, for one that was imported.
  using Key = std::tuple<Index, std::string, std::string>;
  static Key key_of(const Description& description);

  OwnFiles* files_;
  std::string dictionary_;
  std::map<Key, Description> descriptions_;
  bool is_saved_ = true;
  Stopwatch since_saved_;
  double seconds_to_save_ = 0;
};

}  // namespace mechgraph
