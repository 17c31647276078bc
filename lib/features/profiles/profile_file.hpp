#pragma once

#include <functional>
#include <optional>

#include "base/writing.hpp"
#include "features/profiles/profile.hpp"
#include "job/ranks/communicator.hpp"
#include "job/storage/hdf5_reader.hpp"

namespace mechgraph {

inline constexpr const char* profiles_format = "mechgraph.profiles";

/// Collective. `mine` is this rank's block of the dictionary.
void write_profiles(const Communicator& comm, const Target& target, const std::vector<Profile>& mine,
                    const std::string& fingerprint);

/// A finished profiles.h5, which has a row for each feature id. No call is collective.
class ProfileFile {
 public:
  explicit ProfileFile(const Path& path) : file_(path, profiles_format) {}
  /// None if there is no such file.
  static std::optional<ProfileFile> open(const Path& path);

  std::string fingerprint() const { return file_.text_attribute("fingerprint").value_or(""); }

  /// From now on, profiles come without their words and labels.
  void hide_text() { hides_text_ = true; }

  /// Each feature's `high_norm_share`; 0 where the norms were not recorded.
  std::vector<float> high_norm_shares(Range features) const;
  std::vector<float> highest(Range features) const { return file_.read<float>("highest", features); }
  /// Each feature's number of positive activations.
  std::vector<Index> counts(Range features) const;
  std::vector<Profile> read(Range features) const;
  Profile read(Index feature) const { return read({feature, feature + 1}).front(); }
  /// Visits the profiles of `features`, which must rise, each with its place in that list. Holds a bounded number at a
  /// time.
  void for_each(std::span<const FeatureId> features, const std::function<void(Index, Profile&)>& visit) const;

 private:
  Hdf5Reader file_;
  bool hides_text_ = false;
};

/// Each feature's `high_norm_share`, by id. Without a file, all are 0.
std::vector<float> high_norm_shares_of(const std::optional<ProfileFile>& file, Index d_sae);

/// The profile of each graph's feature. Without a file, a profile has only the tokens of its graph's role `at`.
std::vector<Profile> profiles_of(const std::vector<FeatureGraph>& graphs, const std::optional<ProfileFile>& file);

}  // namespace mechgraph
