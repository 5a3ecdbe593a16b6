#include <gtest/gtest.h>

#include <limits>
#include <random>

#include "core/small_float.h"
#include "proto/graph.pb.h"
#include "support.h"
#include "tensor/compare.h"
#include "tensor/elements.h"
#include "tensor/npy.h"
#include "tensor/summary_numbers.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

Agreement AgreementOf(float actual, float expected, Tolerance tolerance = {1e-4, 1e-5}) {
  return Compare(Floats({actual}), Floats({expected}), tolerance).agreement;
}

TEST(TensorProto, AShortListRepeatsItsLastValueAndALongOneIsCut) {
  const auto filled = [](int64_t size) {
    tf::TensorProto proto;
    proto.set_dtype(tf::DT_FLOAT);
    proto.mutable_tensor_shape()->add_dim()->set_size(size);
    for (const float value : {1.0F, 2.0F, 3.0F}) proto.add_float_val(value);
    return TakeTensor(proto).Values<float>();
  };
  EXPECT_EQ(filled(4), std::vector<float>({1, 2, 3, 3}));
  EXPECT_EQ(filled(2), std::vector<float>({1, 2}));
}

TEST(Elements, AVariantsBytesAreNotReadAsNumbers) {
  EXPECT_EQ(Preview({DType::kVariant, {}, Bytes::Own("encoded")}, 4), "(variant)");
}

TEST(Compare, SpecialValuesMustMatchInKind) {
  EXPECT_EQ(AgreementOf(kNan, -kNan), Agreement::kIdentical);
  EXPECT_EQ(AgreementOf(0.0F, -0.0F), Agreement::kClose);
  EXPECT_EQ(AgreementOf(kInf, kInf), Agreement::kIdentical);
  for (const auto& [a, b] :
       {std::pair(kInf, -kInf), {kNan, 0}, {1, kNan}, {kInf, kNan}, {3e38F, kInf}}) {
    EXPECT_EQ(AgreementOf(a, b, {1e300, 1e300}), Agreement::kValuesDiffer) << a << " " << b;
  }
}

TEST(Compare, TheToleranceScalesWithTheExpectedValue) {
  EXPECT_EQ(AgreementOf(1, 2, {0.5, 0}), Agreement::kClose);
  EXPECT_EQ(AgreementOf(2, 1, {0.5, 0}), Agreement::kValuesDiffer);
}

TEST(Compare, LargeIntegersAreExact) {
  const auto of = [](uint64_t value) {
    return Tensor::FromValues<uint64_t>(DType::kUint64, {}, {value});
  };
  const Comparison comparison =
      Compare(of(UINT64_MAX), of(UINT64_MAX - 1), DefaultTolerance(DType::kUint64));
  EXPECT_EQ(comparison.agreement, Agreement::kValuesDiffer);
  EXPECT_EQ(comparison.absolute_error, 1);
}

TEST(Compare, TypesShapesAndStrings) {
  const Tensor pair = Floats({0, 0});
  EXPECT_EQ(Compare(pair, Tensor(DType::kInt32, {2}, pair.storage()), {}).agreement,
            Agreement::kTypesDiffer);
  EXPECT_EQ(Compare(pair, Tensor(DType::kFloat32, {1, 2}, pair.storage()), {}).agreement,
            Agreement::kShapesDiffer);
  EXPECT_EQ(Compare(pair, Tensor::Opaque(DType::kFloat32, {2}), {}).agreement, Agreement::kNoValue);
  const Comparison strings = Compare(Tensor::FromStrings({2}, {{"ab", "c"}}),
                                     Tensor::FromStrings({2}, {{"a", "bc"}}), {9, 9});
  EXPECT_EQ(strings.beyond_tolerance, 2);
}

TEST(Compare, FloatsInTextHaveATolerance) {
  const auto agreement = [](const char* actual, const char* expected,
                            Tolerance tolerance = DefaultTolerance(DType::kString)) {
    return Compare(Tensor::FromString(actual), Tensor::FromString(expected), tolerance).agreement;
  };
  EXPECT_EQ(agreement("loss [0.999999881 -1e-09]", "loss [1 0]"), Agreement::kClose);
  EXPECT_EQ(agreement("-0.000000 -nan", "0.000000 nan"), Agreement::kClose);
  EXPECT_EQ(agreement("0.125", "0.126"), Agreement::kClose);
  EXPECT_EQ(agreement("10.0.0.1: 0.125.", "10.0.0.1: 0.126."), Agreement::kClose);
  EXPECT_EQ(agreement("0.125", "0.126", {}), Agreement::kValuesDiffer);
  for (const auto& [actual, expected] :
       {std::pair("0.5", "0.6"), std::pair("0.125", "0.127"), std::pair("1000000", "1000001"),
        std::pair("1.5", "1.50"), std::pair("a 1.5", "b 1.5"), std::pair("nan", "2"),
        std::pair("1.5", "1.5 2"), std::pair("1e+999", "1e+998"),
        std::pair("192.168.1.1", "192.169.1.1"), std::pair("v-10.0.200.100", "v-10.0.200.101")})
    EXPECT_EQ(agreement(actual, expected), Agreement::kValuesDiffer) << actual;
}

TEST(BucketsLike, ForgivesOnlyAValueThatMovedToTheNextBucket) {
  const auto buckets = [](double low, double high) {
    return Tensor::FromValues<double>(DType::kFloat64, {2, 3}, {0, 1, low, 1, 2, high});
  };
  const auto counts = [&](double low, double high) {
    const auto values = BucketsLike(buckets(low, high), buckets(5, 5)).value_or(Tensor());
    return values.Values<float>().at(2);
  };
  EXPECT_EQ(counts(4, 6), 5);
  EXPECT_EQ(counts(3, 7), 3);
  EXPECT_EQ(counts(4, 5), 4);
}

TEST(Compare, FindsAFaultPlantedAmongRounding) {
  std::mt19937 random(1);
  for (const DType dtype : {DType::kFloat16, DType::kBfloat16, DType::kFloat32, DType::kFloat64,
                            DType::kComplex64, DType::kComplex128}) {
    for (int trial = 0; trial < 50; ++trial) {
      const Tolerance tolerance = DefaultTolerance(dtype);
      std::vector<double> expected(1 + random() % 200);
      for (double& value : expected) value = 1 + static_cast<double>(random() % 64) / 8;
      std::vector<double> actual = expected;
      for (double& value : actual) value *= 1 + tolerance.rtol / 3;
      const size_t fault = random() % actual.size();
      actual[fault] += 1;
      const auto as_tensor = [&](const std::vector<double>& values) {
        return Cast(
            Tensor::FromValues(DType::kFloat64, {static_cast<int64_t>(values.size())}, values),
            dtype);
      };
      const Comparison comparison = Compare(as_tensor(actual), as_tensor(expected), tolerance);
      EXPECT_EQ(comparison.beyond_tolerance, 1);
      EXPECT_EQ(comparison.worst, static_cast<int64_t>(fault));
    }
  }
}

TEST(SmallFloat, EveryValueSurvivesARoundTrip) {
  for (const DType dtype :
       {DType::kFloat16, DType::kBfloat16, DType::kFloat8E5m2, DType::kFloat8E4m3fn,
        DType::kFloat8E4m3fnuz, DType::kFloat8E4m3b11fnuz, DType::kFloat8E5m2fnuz}) {
    for (uint32_t bits = 0; bits < 1U << (8 * DTypeSize(dtype)); ++bits) {
      const double value = DecodeSmallFloat(dtype, bits);
      ASSERT_TRUE(std::isnan(value) || EncodeSmallFloat(dtype, value) == bits)
          << DTypeName(dtype) << " " << bits;
    }
  }
}

TEST(SmallFloat, KnownValues) {
  EXPECT_EQ(DecodeSmallFloat(DType::kFloat16, 0x7bff), 65504);
  EXPECT_EQ(DecodeSmallFloat(DType::kFloat16, 1), 0x1p-24);
  EXPECT_EQ(DecodeSmallFloat(DType::kFloat8E4m3fn, 0x7e), 448);
  EXPECT_EQ(DecodeSmallFloat(DType::kFloat4E2m1fn, 0xf), -6);
  EXPECT_EQ(EncodeSmallFloat(DType::kFloat16, 2049), EncodeSmallFloat(DType::kFloat16, 2048));
  EXPECT_EQ(EncodeSmallFloat(DType::kFloat16, 1e6), 0x7c00);
}

TEST(Cast, RefusesToChangeAnInteger) {
  EXPECT_EQ(Cast(Floats({-128, 127}), DType::kInt8).Values<int8_t>(),
            (std::vector<int8_t>{-128, 127}));
  for (const float value : {128.0F, 0.5F, kNan})
    EXPECT_THROW(Cast(Floats({value}), DType::kInt8), Error);
}

TEST(Tensor, RefusesBytesThatDoNotFitTheShape) {
  EXPECT_THROW(Tensor(DType::kFloat32, {2}, Bytes::Own("1234")), Error);
  EXPECT_THROW(Tensor(DType::kString, {1},
                      Bytes::Own("\x05"
                                 "abc")),
               Error);
  EXPECT_THROW(Tensor::Opaque(DType::kFloat32, {1LL << 40, 1LL << 40}), Error);
}

TEST(Npy, ADamagedFileIsAnErrorOrATensor) {
  const std::string file =
      FormatNpy(Tensor::FromValues<float>(DType::kFloat32, {2, 2}, {1, 2, 3, 4}));
  EXPECT_EQ(ParseNpy(file).Values<float>(), (std::vector<float>{1, 2, 3, 4}));
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(ParseNpy(file.substr(0, size)), Error);
  std::mt19937 random(2);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string damaged = file;
    damaged[random() % 80] = "0189(),'<>|USVf \x00\xff"[random() % 18];
    try {
      EXPECT_LE(ParseNpy(damaged).element_count(), 128);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace tfreplay
