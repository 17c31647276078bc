#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ragged.hpp"
#include "base/version.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
namespace HighFive {
class File;
}

namespace mechgraph {

/// Reads a finished file; no call is collective. Whatever is wrong with the file is an InputError that names it.
class Hdf5Reader {
 public:
  /// Refuses another `format` attribute, or a newer `version`. Files written by hand may leave both out.
  /// No call to HDF5 moves more than `max_call_bytes`, or one row.
  Hdf5Reader(Path path, const std::string& format, Index max_call_bytes = Index{1} << 30);
  ~Hdf5Reader();
  Hdf5Reader(Hdf5Reader&&) noexcept;

  const Path& path() const { return path_; }
  bool has(const std::string& dataset) const;
  std::optional<std::string> text_attribute(const std::string& name) const;
  Index integer_attribute(const std::string& name) const;
  std::vector<Index> shape(const std::string& dataset) const;
  /// The size of a one-dimensional dataset.
  Index length(const std::string& dataset) const;

  /// Reads `rows` of the first dimension, flattened. T is char, int32_t, int64_t, float or double; the file may hold
  /// any width.
  template <typename T>
  std::vector<T> read(const std::string& dataset, Range rows) const;
  template <typename T>
  std::vector<T> read(const std::string& dataset) const {
    return read<T>(dataset, {0, shape(dataset).front()});
  }

  /// The offsets that bound `rows`, checked not to fall.
  std::vector<Index> read_offsets(const std::string& dataset, Range rows) const;
  /// Reads texts that `Hdf5Writer::write_texts` wrote.
  std::vector<std::string> read_texts(const std::string& dataset, Range rows) const;
  std::vector<std::string> read_texts(const std::string& dataset) const {
    return read_texts(dataset, {0, length(dataset + "_offsets") - 1});
  }

  [[noreturn]] void refuse_as_damaged() const;

 private:
  Path path_;
  Index max_call_bytes_;
  std::unique_ptr<HighFive::File> file_;
};

std::string hdf5_version();

}  // namespace mechgraph
