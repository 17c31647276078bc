#include <Eigen/Core>

#include "base/random.hpp"
#include "io/json_parser.hpp"
#include "similarity/gathered_kernel.hpp"
#include "similarity/implicit_pca.hpp"
#include "similarity/kmeans.hpp"
#include "similarity/scores.hpp"
#include "similarity/search.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

using Similarity = OnAllRanks;

Points matrix_of(const Json& rows) {
  Points matrix(rows.size(), rows[0].size());
  for (Index i = 0; i < matrix.size(); ++i) matrix.data()[i] = rows[i / matrix.cols()][i % matrix.cols()];
  return matrix;
}

FeatureMap map_of(const Points& dense) {
  FeatureMap map;
  for (Index row = 0; row < dense.rows(); ++row) {
    for (Index key = dense.cols() - 1; key >= 0; --key) {
      if (dense(row, key) != 0) map.values.push_back({key << 33, dense(row, key)});
    }
    map.end_row();
  }
  return map;
}

Kernel kernel_of(const Points& dense) {
  return Kernel(map_of(dense));
}

KernelPca embed(const Points& dense, Index dimensions) {
  return kernel_pca(dense_product(gather_kernel(Communicator::self(), kernel_of(dense)).matrix), dense.rows(),
                    dimensions);
}

TEST_F(Similarity, TheGatheredKernelIsThePlainCosineOnAnyRanks) {
  const Points counts = matrix_of(read_json(fixture("similarity.json"))["embeddings"][0]["counts"]);
  for (const Index n : {Index{2}, counts.rows()}) {
    const Points dense = counts.topRows(n);
    const GatheredKernel found = gather_kernel(comm, kernel_of(dense), 3);
    if (!comm.is_root()) continue;
    const GatheredKernel alone = gather_kernel(Communicator::self(), kernel_of(dense));
    EXPECT_EQ(found.matrix, alone.matrix);
    EXPECT_EQ(found.neighbors, alone.neighbors);
    for (Index i = 0; i < n * n; ++i) {
      EXPECT_NEAR(found.matrix[i], dense.row(i / n).normalized().dot(dense.row(i % n).normalized()), 1e-7);
      EXPECT_EQ(found.matrix[i], found.matrix[i % n * n + i / n]);
    }
  }
}

TEST_F(Similarity, TheImplicitSolverEqualsTheGatheredOneAndItselfOnAnyRanks) {
  const Points counts = matrix_of(read_json(fixture("similarity.json"))["embeddings"][1]["counts"]);
  const Points sets = (counts.array() > 2).cast<double>();
  for (const auto& [dense, normalization] : {std::pair{counts, Normalization::cosine},
                                             {counts.topRows(2), Normalization::cosine},
                                             {sets, Normalization::jaccard}}) {
    const PackedMap packed(map_of(dense), normalization);
    const Kernel kernel(map_of(dense), normalization);
    const auto pca_on = [&](const Communicator& ranks) {
      return packed.normalization() == Normalization::cosine ? implicit_pca(ranks, packed, 3)
                                                             : implicit_pca(ranks, kernel, 3);
    };
    const GatheredKernel gathered = gather_kernel(Communicator::self(), kernel);
    EXPECT_EQ(find_neighbors(comm, packed).lists, gathered.neighbors);
    const KernelPca found = pca_on(comm);
    if (!comm.is_root()) continue;
    const KernelPca expected = kernel_pca(dense_product(gathered.matrix), dense.rows(), 3);
    EXPECT_LT((found.embedding - expected.embedding).cwiseAbs().maxCoeff(), 1e-6);
    EXPECT_EQ(found.embedding, pca_on(Communicator::self()).embedding);
  }
}

TEST(Kernel, EqualsDenseProductsWithCommonAndRareKeys) {
  Random random(0, "vectors");
  Points dense = Points::Zero(170, 90);
  for (Index i = 0; i < dense.size(); ++i) {
    if (random.below(1 + i % 90) == 0) dense.data()[i] = random.normal() * std::pow(10, i / 90 % 9 - 4);
  }
  const Points unit = dense.rowwise().normalized();
  const Points expected = unit.topRows(37) * unit.bottomRows(133).transpose();
  std::vector<float> found(expected.size());
  Kernel(map_of(dense.topRows(37)), map_of(dense.bottomRows(133))).compute({0, 37}, found);
  for (Index i = 0; i < expected.size(); ++i) EXPECT_NEAR(found[i], expected.data()[i], 2e-7);

  const Points sets = (dense.array() != 0).cast<double>();
  for (const Kernel& kernel : {kernel_of(dense), Kernel(map_of(sets), Normalization::jaccard)}) {
    const std::vector<float> matrix = gather_kernel(Communicator::self(), kernel).matrix;
    EXPECT_LT((kernel.product()(unit.col(0)) - dense_product(matrix)(unit.col(0))).cwiseAbs().maxCoeff(), 1e-5);
  }
}

TEST(Neighbors, ArePositiveWithTiesToTheLowerItem) {
  std::vector<Neighbor> best(4);
  update_nearest(std::vector(140, 1.0F), 2, best);
  EXPECT_THAT(column(best, &Neighbor::item), ElementsAre(0, 1, 3, 4));
  best.assign(4, {});
  update_nearest(std::vector{0.5F, 1.0F, 0.0F, 0.7F, -0.2F, 0.5F}, 1, best);
  EXPECT_EQ(best, (std::vector<Neighbor>{{3, 0.7F}, {0, 0.5F}, {5, 0.5F}, {}}));
}

TEST(Embedding, KernelPcaAndKMeansEqualScikitLearn) {
  const Json cases = read_json(fixture("similarity.json"))["embeddings"];
  ASSERT_EQ(cases.size(), 2U);
  for (const Json& one : cases) {
    const KernelPca pca = embed(matrix_of(one["counts"]), 3);
    EXPECT_LT((pca.embedding - matrix_of(one["embedding"])).cwiseAbs().maxCoeff(), 1e-6);
    for (int i = 0; i < 3; ++i) EXPECT_NEAR(pca.eigenvalues[i], one["eigenvalues"][i], 1e-5);
    for (const auto& [k, inertia] : one["inertia"].items()) {
      // With more clusters than the six that were planted, two searches end in slightly different optima.
      const double tolerance = std::stoi(k) <= 6 ? 1e-5 : 0.02;
      EXPECT_NEAR(kmeans(pca.embedding, std::stoi(k), 20, 42).inertia / inertia.get<double>(), 1, tolerance) << k;
    }
  }
}

TEST(Embedding, FewDistinctItemsGiveExactlyThatManyPoints) {
  for (const Index n : {9, 301}) {
    for (const Index distinct : {1, 2, 3}) {
      Points dense = Points::Ones(n, 4);
      for (Index row = 0; row < n; ++row) dense(row, row % distinct) = 5;
      const KernelPca pca = embed(dense, 4);
      EXPECT_EQ((pca.eigenvalues.array() > 0).count(), distinct - 1);
      const Clustering clustering = kmeans(pca.embedding, 10, 3, 0);
      EXPECT_EQ(clustering.centroids.rows(), distinct);
      for (Index row = 0; row < n; ++row) EXPECT_EQ(clustering.labels[row], row % distinct);
    }
  }
  EXPECT_TRUE(embed(Points::Ones(1, 1), 2).embedding.isZero());
  EXPECT_TRUE(embed(Points::Zero(300, 1), 2).embedding.isZero());
}

TEST(KMeans, NumbersClustersBySizeAndFindsTheirPrototypes) {
  const Points points = matrix_of(Json::parse("[[100], [50], [0], [1], [3], [51], [101]]"));
  const Clustering clustering = kmeans(points, 3, 5, 0);
  EXPECT_THAT(clustering.labels, ElementsAre(1, 2, 0, 0, 0, 2, 1));
  EXPECT_THAT(prototypes(points, clustering.labels, 2),
              ElementsAre(ElementsAre(3, 2), ElementsAre(0, 6), ElementsAre(1, 5)));
}

TEST(KMeans, TheBoundsChangeNoStepOfLloydsIteration) {
  for (const Index dimensions : {1, 2, 5}) {
    Random random(dimensions, "points");
    // On a grid, for ties.
    const Points points = Points::NullaryExpr(2000, dimensions, [&] { return std::round(8 * random.normal()); });
    Points centers = Eigen::VectorXd::LinSpaced(7, -6, 6).replicate(1, dimensions);
    const Clustering found = lloyd(points, centers);
    Labels labels(points.rows());
    for (Points before = -centers; before != centers;) {
      Points sums = Points::Zero(7, dimensions);
      Eigen::ArrayXd sizes = Eigen::ArrayXd::Zero(7);
      for (Index i = 0; i < points.rows(); ++i) {
        (centers.rowwise() - points.row(i)).rowwise().squaredNorm().minCoeff(&labels[i]);
        sums.row(labels[i]) += points.row(i);
        ++sizes[labels[i]];
      }
      before = std::exchange(centers, sums.array().colwise() / sizes);
    }
    EXPECT_EQ(found.labels, labels) << dimensions;
  }
}

TEST(KMeans, ACentreThatAttractsNoPointMovesToTheWorstServed) {
  const Clustering found = lloyd(matrix_of(Json::parse("[[0], [1], [9]]")), matrix_of(Json::parse("[[0], [99]]")));
  EXPECT_THAT(found.labels, ElementsAre(0, 0, 1));
  EXPECT_EQ(found.inertia, 0.5);
}

TEST(Scores, AriAndNmiEqualScikitLearn) {
  const Json cases = read_json(fixture("similarity.json"))["scores"];
  ASSERT_FALSE(cases.empty());
  for (const Json& one : cases) {
    EXPECT_NEAR(adjusted_rand_index(one["a"], one["b"]), one["ari"], 1e-12) << one;
    EXPECT_NEAR(normalized_mutual_information(one["a"], one["b"]), one["nmi"], 1e-12) << one;
  }
}

TEST(Scores, PurityWithItsFloorAndBothMeans) {
  const Purity scores = purity({0, 0, 0, 0, 1, 1, 2, 2}, {0, 0, 0, 1, 1, 0, 1, 1});
  EXPECT_DOUBLE_EQ(scores.overall, 6.0 / 8);
  EXPECT_DOUBLE_EQ(scores.floor, 0.5);
  const Purity::Means first = scores.of_type(0).value_or(Purity::Means{});  // the tie in cluster 1 goes to type 0
  EXPECT_DOUBLE_EQ(first.unweighted, (0.75 + 0.5) / 2);
  EXPECT_DOUBLE_EQ(first.weighted, 4.0 / 6);
  EXPECT_FALSE(scores.of_type(2));
}

TEST(Scores, AdjustedMutualInformationIsScikitLearns) {
  Labels a;
  Labels b;
  for (std::int32_t i = 0; i < 60; ++i) {
    a.push_back(i * i % 7);
    b.push_back(i < 45 ? i % 7 / 2 : i % 3);
  }
  EXPECT_NEAR(adjusted_mutual_information(a, b), 0.2462962644492084, 1e-12);
  EXPECT_EQ(adjusted_mutual_information(a, a), 1);
}

}  // namespace
}  // namespace mechgraph
