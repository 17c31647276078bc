#include "features/profiles/profile_file.hpp"

#include <algorithm>

#include "base/ragged.hpp"
#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

/// The datasets of a ragged list of shares.
struct ShareNames {
  std::string offsets, items, shares;
};

ShareNames names_of(const std::string& item) {
  return {item + "_offsets", item + "s", item + "_shares"};
}

void write_shares(Hdf5Writer& file, const std::string& item, const Ragged<Share>& rows) {
  const ShareNames names = names_of(item);
  file.write_offsets(names.offsets, rows.offsets);
  file.write(names.items, column(rows.values, &Share::item));
  file.write(names.shares, column(rows.values, &Share::share));
}

/// Rows of a ragged list. `records` reads a range of its values.
template <typename Records>
auto read_lists(const Hdf5Reader& file, const std::string& offsets_name, Range rows, const Records& records) {
  const std::vector<Index> offsets = file.read_offsets(offsets_name, rows);
  const auto values = records(Range{offsets.front(), offsets.back()});
  std::vector<std::remove_const_t<decltype(values)>> lists(rows.size());
  for (Index i = 0; i < rows.size(); ++i)
    lists[i].assign(values.begin() + (offsets[i] - offsets.front()),
                    values.begin() + (offsets[i + 1] - offsets.front()));
  return lists;
}

/// Records of which each member comes from a column.
template <typename Record, typename... Columns>
std::vector<Record> zipped(Index count, const Columns&... columns) {
  std::vector<Record> records;
  records.reserve(count);
  for (Index i = 0; i < count; ++i) records.push_back({columns[i]...});
  return records;
}

std::vector<std::vector<Share>> read_shares(const Hdf5Reader& file, const std::string& item, Range rows) {
  const ShareNames names = names_of(item);
  return read_lists(file, names.offsets, rows, [&](Range range) {
    return zipped<Share>(range.size(), file.read<std::int32_t>(names.items, range),
                         file.read<float>(names.shares, range));
  });
}

}  // namespace

void write_profiles(const Communicator& comm, const Target& target, const std::vector<Profile>& mine,
                    const std::string& fingerprint) {
  Ragged<Share> tokens;
  Ragged<Share> labels;
  Ragged<Share> interval_tokens;
  Ragged<Event> drawn;
  Ragged<Word> words;
  std::vector<Index> counts;
  for (const Profile& profile : mine) {
    tokens.push_back(profile.tokens);
    labels.push_back(profile.labels);
    words.push_back(profile.words);
    for (const Interval& interval : profile.intervals) {
      counts.push_back(interval.count);
      interval_tokens.push_back(interval.tokens);
      drawn.push_back(interval.drawn);
    }
  }

  Hdf5Writer file(comm, target, profiles_format);
  file.write("highest", column(mine, &Profile::highest));
  file.write("high_norm_shares", column(mine, &Profile::high_norm_share));
  write_shares(file, "token", tokens);
  write_shares(file, "label", labels);
  file.write("interval_counts", counts, interval_count);
  write_shares(file, "interval_token", interval_tokens);
  file.write_offsets("drawn_offsets", drawn.offsets);
  file.write("drawn_positions", column(drawn.values, &Event::position));
  file.write("drawn_values", column(drawn.values, &Event::value));
  file.write_offsets("word_offsets", words.offsets);
  file.write_texts("word_texts", column(words.values, &Word::text));
  file.write("word_shares", column(words.values, &Word::share));
  file.write("word_corpus_shares", column(words.values, &Word::in_corpus));
  file.set_attribute("fingerprint", fingerprint);
  file.commit();
}

std::optional<ProfileFile> ProfileFile::open(const Path& path) {
  return std::filesystem::exists(path) ? std::optional(ProfileFile(path)) : std::nullopt;
}

std::vector<float> ProfileFile::high_norm_shares(Range features) const {
  return file_.has("high_norm_shares") ? file_.read<float>("high_norm_shares", features)
                                       : std::vector<float>(features.size());
}

std::vector<Index> ProfileFile::counts(Range features) const {
  std::vector<Index> sums(features.size());
  for (Index at = 0; const Index count : file_.read<Index>("interval_counts", features))
    sums.at(at++ / interval_count) += count;
  return sums;
}

std::vector<Profile> ProfileFile::read(Range features) const {
  const Range intervals{features.begin * interval_count, features.end * interval_count};
  const std::vector<float> peaks = highest(features);
  const std::vector<float> high_norm = high_norm_shares(features);
  const auto in_intervals = file_.read<Index>("interval_counts", features);
  if (std::ssize(in_intervals) != intervals.size()) file_.refuse_as_damaged();
  auto tokens = read_shares(file_, "token", features);
  auto labels = read_shares(file_, "label", features);
  auto interval_tokens = read_shares(file_, "interval_token", intervals);
  auto drawn = read_lists(file_, "drawn_offsets", intervals, [&](Range range) {
    return zipped<Event>(range.size(), file_.read<Index>("drawn_positions", range),
                         file_.read<float>("drawn_values", range));
  });
  auto words = read_lists(file_, "word_offsets", features, [&](Range range) {
    return zipped<Word>(range.size(), file_.read_texts("word_texts", range), file_.read<float>("word_shares", range),
                        file_.read<float>("word_corpus_shares", range));
  });

  std::vector<Profile> profiles(features.size());
  Index at = 0;
  for (Index i = 0; i < features.size(); ++i) {
    profiles[i] = {.highest = peaks[i],
                   .high_norm_share = high_norm[i],
                   .tokens = std::move(tokens[i]),
                   .labels = std::move(labels[i]),
                   .words = std::move(words[i])};
    for (Interval& interval : profiles[i].intervals) {
      interval = {in_intervals[at], std::move(interval_tokens[at]), std::move(drawn[at])};
      profiles[i].count += in_intervals[at++];
    }
    if (hides_text_) {
      profiles[i].labels.clear();
      profiles[i].words.clear();
    }
  }
  return profiles;
}

void ProfileFile::for_each(std::span<const FeatureId> features,
                           const std::function<void(Index, Profile&)>& visit) const {
  constexpr Index batch = 1024;
  for (auto first = features.begin(); first != features.end();) {
    const auto end = std::lower_bound(first, features.end(), *first + batch);
    const Range ids{*first, *(end - 1) + 1};
    std::vector<Profile> profiles = read(ids);
    for (; first != end; ++first) visit(first - features.begin(), profiles[*first - ids.begin]);
  }
}

std::vector<float> high_norm_shares_of(const std::optional<ProfileFile>& file, Index d_sae) {
  return file ? file->high_norm_shares({0, d_sae}) : std::vector<float>(d_sae);
}

std::vector<Profile> profiles_of(const std::vector<FeatureGraph>& graphs, const std::optional<ProfileFile>& file) {
  std::vector<Profile> profiles(graphs.size());
  if (file) {
    file->for_each(column(graphs, &FeatureGraph::id),
                   [&](Index i, Profile& profile) { profiles[i] = std::move(profile); });
    return profiles;
  }
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    const std::span<const RoleEdge> at = std::ranges::equal_range(graphs[i].roles, Role::at, {}, &RoleEdge::role);
    float total = 0;
    for (const RoleEdge& edge : at) total += edge.score;
    for (const RoleEdge& edge : at) profiles[i].tokens.push_back({edge.token, edge.score / total});
  }
  return profiles;
}

}  // namespace mechgraph
