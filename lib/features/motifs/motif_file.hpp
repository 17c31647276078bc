#pragma once

#include <optional>

#include "base/writing.hpp"
#include "features/motifs/alike.hpp"
#include "features/motifs/motif.hpp"
#include "job/storage/hdf5_reader.hpp"
#include "load/text/tokenizer.hpp"

namespace mechgraph {

inline constexpr const char* motifs_format = "mechgraph.motifs";

/// The model's tokenizer, with which the motifs can read a new text without the model.
struct StoredTokenizer {
  /// The model's tokenizer.json. Empty if that was not at hand.
  std::string json;
  TokenId bos = -1;
};

/// Collective. `mine` is this rank's block of the dictionary. The other arguments are taken from the root.
void write_motifs(const Communicator& comm, const Target& target, const std::vector<ScoredMotif>& mine,
                  const AlikeTokens& alike, const StoredTokenizer& tokenizer, const std::string& fingerprint);

/// A finished motifs.h5, which has a row for each feature id. No call is collective.
class MotifFile {
 public:
  explicit MotifFile(const Path& path) : file_(path, motifs_format) {}
  /// None if there is no such file.
  static std::optional<MotifFile> open(const Path& path);

  const Path& path() const { return file_.path(); }
  std::string fingerprint() const { return file_.text_attribute("fingerprint").value_or(""); }
  Index size() const { return file_.length("scores"); }

  std::vector<ScoredMotif> read(Range features) const;
  ScoredMotif read(Index feature) const { return read({feature, feature + 1}).front(); }
  /// `features` must rise.
  std::vector<ScoredMotif> read_each(std::span<const FeatureId> features) const;

  // These three have a value for every feature.
  std::vector<std::string> names() const { return file_.read_texts("names", {0, size()}); }
  std::vector<float> scores() const { return file_.read<float>("scores"); }
  std::vector<float> name_scores() const { return file_.read<float>("name_scores", {0, size()}); }

  /// Refuses a file with a token id of `tokens` or more.
  AlikeTokens alike(Index tokens = max_vocabulary) const;
  StoredTokenizer tokenizer() const;

 private:
  Hdf5Reader file_;
};

/// The motif of each graph's feature. Without a file, all are empty.
std::vector<ScoredMotif> motifs_of(const std::vector<FeatureGraph>& graphs, const std::optional<MotifFile>& file);

}  // namespace mechgraph
