#pragma once

#include <span>

#include "base/typed_json.hpp"
#include "base/version.hpp"
#include "features/activations/run_folder.hpp"

// A description is kept as one line of at most 500 characters, and a name has its first 100. Of several that beat
// chance, the one with the highest mean of its two scores is the name. One that `describe` wrote but has not scored is
// no name.

namespace mechgraph {

struct Explanations;

/// A judge's verdicts on the windows of one test. Those without a verdict count only as `unanswered`.
struct Verdicts {
  /// `hits` of the `positives`, which deserved a yes, got one. `rejections` of the `negatives` got their no.
  Index hits = 0, positives = 0, rejections = 0, negatives = 0;
  Index unanswered = 0;
  /// Balanced, so that chance is 0.5. NaN unless both kinds have a verdict.
  double accuracy = NAN;
};
MECHGRAPH_JSON(Verdicts, hits, positives, rejections, negatives, unanswered, accuracy)

/// docs/features.md defines the tests.
struct DescriptionScores {
  std::string judge;
  Verdicts detection, fuzzing;
  /// The same windows, judged by what describes another feature.
  Verdicts control_detection, control_fuzzing;
  Index control_feature = 0;
  bool beats_chance = false;
  /// A hash of the description's text and of the options.
  std::string fingerprint;
};
MECHGRAPH_JSON(DescriptionScores, judge, detection, fuzzing, control_detection, control_fuzzing, control_feature,
               beats_chance, fingerprint)

inline constexpr const char* describe_source = "describe";
inline constexpr const char* neuronpedia_source = "Neuronpedia";
inline constexpr const char* delphi_source = "delphi";
/// What `export features` wrote, read back.
inline constexpr const char* export_source = "mechgraph";

struct DescriptionAuthor {
  std::string source = neuronpedia_source;
  /// The language model that wrote it. An import may not say.
  Nullable<std::string> llm;

  bool is_imported() const { return source != describe_source; }
  /// Only Neuronpedia is known to have read another text than the user's.
  bool has_read_corpus() const { return source != neuronpedia_source; }
};
MECHGRAPH_JSON(DescriptionAuthor, source, llm)

struct Description : DescriptionAuthor {
  Index feature = 0;
  /// Cleaned by `as_description`.
  std::string text;
  /// One for each judge.
  std::vector<DescriptionScores> scores;
  /// A hash of the corpus's text and of the options from which `describe` wrote the description.
  std::optional<std::string> fingerprint;

  /// Whether it may name its feature: it beats chance with some judge, or it was imported and has not been scored.
  bool may_name() const;
  /// The start of its text.
  std::string as_name() const;
  /// For people, such as "written by the model NAME".
  std::string byline() const;
  /// A line for each judge, or one that says that there is none.
  std::vector<std::string> score_lines() const;
};
MECHGRAPH_JSON_DERIVED(Description, DescriptionAuthor, feature, text, scores, fingerprint)

/// Untrusted text as one printable line of bounded length. It may be empty.
std::string as_description(std::string_view text);

/// A run's descriptions.json: what `describe` has written, and the imported explanations that it has scored.
struct DescriptionFile {
  std::string format = "mechgraph.descriptions";
  Index version = format_version;
  /// The run's `dictionary_identity`.
  std::string dictionary;
  std::vector<Description> descriptions;

  /// If there is no such file, the result has `dictionary` and no descriptions.
  static DescriptionFile read(const Path& file, const std::string& dictionary);
  /// The file's text, with a line for each description.
  std::string as_text() const;
};
MECHGRAPH_JSON(DescriptionFile, format, version, dictionary, descriptions)

/// All that is said of a run's features in words.
class Descriptions {
 public:
  Descriptions() = default;
  /// Reads the run's files, and passes over a file of another `dictionary`.
  Descriptions(const RunFolder& folder, const std::string& dictionary);
  /// Takes `imported` in place of the run's explanations.json.
  Descriptions(const RunFolder& folder, const Explanations& imported);

  /// A feature's descriptions. Those that may name it come first, the best of them first.
  std::span<const Description> of(Index feature) const;
  /// By feature, and then as in `of`.
  const std::vector<Description>& all() const { return all_; }

  /// Forgets the descriptions that may quote the corpus.
  void hide_text();

 private:
  std::vector<Description> all_;
};

}  // namespace mechgraph
