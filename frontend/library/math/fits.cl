// Written by fit.py. Do not edit.

// exp(x), from -0.3467 to 0.3467. Error 2^-23.4.
//@
float __exp_fit(float x) {
    float p = 0x1.0fa7f6p-7f;
    p = __ir_mad(p, x, 0x1.573aacp-5f);
    p = __ir_mad(p, x, 0x1.555a6cp-3f);
    p = __ir_mad(p, x, 0x1.fffdc4p-2f);
    p = __ir_mad(p, x, 0x1.fffff6p-1f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// exp(x), from -0.3467 to 0.3467. Error 2^-56.2.
//@
double __exp_fit(double x) {
    double p = 0x1.ad5961c30e864p-26;
    p = __ir_mad(p, x, 0x1.28afc100b2479p-22);
    p = __ir_mad(p, x, 0x1.71df491e98bc9p-19);
    p = __ir_mad(p, x, 0x1.a01997302923ap-16);
    p = __ir_mad(p, x, 0x1.a01a011182e58p-13);
    p = __ir_mad(p, x, 0x1.6c16c1856a8bdp-10);
    p = __ir_mad(p, x, 0x1.111111112f993p-7);
    p = __ir_mad(p, x, 0x1.555555555014ep-5);
    p = __ir_mad(p, x, 0x1.55555555554b3p-3);
    p = __ir_mad(p, x, 0x1.000000000000bp-1);
    p = __ir_mad(p, x, 0x1p0);
    p = __ir_mad(p, x, 0x1p0);
    return p;
}

// 2^x, from -0.5 to 0.5. Error 2^-23.1.
//@
float __exp2_fit(float x) {
    float p = 0x1.5bba1cp-10f;
    p = __ir_mad(p, x, 0x1.3cea86p-7f);
    p = __ir_mad(p, x, 0x1.c6b752p-5f);
    p = __ir_mad(p, x, 0x1.ebf9bcp-3f);
    p = __ir_mad(p, x, 0x1.62e42ap-1f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// 2^x, from -0.5 to 0.5. Error 2^-55.0.
//@
double __exp2_fit(double x) {
    double p = 0x1.e79bd1566b31fp-32;
    p = __ir_mad(p, x, 0x1.e61b4ef6f8a93p-28);
    p = __ir_mad(p, x, 0x1.b5267ccccb3aep-24);
    p = __ir_mad(p, x, 0x1.62bfc79da9771p-20);
    p = __ir_mad(p, x, 0x1.ffcbfba98ac72p-17);
    p = __ir_mad(p, x, 0x1.4309130ed8a73p-13);
    p = __ir_mad(p, x, 0x1.5d87fe78cd6adp-10);
    p = __ir_mad(p, x, 0x1.3b2ab6fba011ap-7);
    p = __ir_mad(p, x, 0x1.c6b08d7049fe8p-5);
    p = __ir_mad(p, x, 0x1.ebfbdff82c5a4p-3);
    p = __ir_mad(p, x, 0x1.62e42fefa39efp-1);
    p = __ir_mad(p, x, 0x1p0);
    return p;
}

// 10^x, from -0.1506 to 0.1506. Error 2^-26.4.
//@
float __exp10_fit(float x) {
    float p = 0x1.a68ba4p-3f;
    p = __ir_mad(p, x, 0x1.1584b6p-1f);
    p = __ir_mad(p, x, 0x1.2bd9d8p0f);
    p = __ir_mad(p, x, 0x1.046f68p1f);
    p = __ir_mad(p, x, 0x1.53524ap1f);
    p = __ir_mad(p, x, 0x1.26bb1cp1f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// 10^x, from -0.1506 to 0.1506. Error 2^-54.8.
//@
double __exp10_fit(double x) {
    double p = 0x1.f9955ab966907p-13;
    p = __ir_mad(p, x, 0x1.2f74a62e67498p-10);
    p = __ir_mad(p, x, 0x1.4898b51ff748ep-8);
    p = __ir_mad(p, x, 0x1.41165e2cf8afp-6);
    p = __ir_mad(p, x, 0x1.16e4df6384004p-4);
    p = __ir_mad(p, x, 0x1.a7ed70a202fa2p-3);
    p = __ir_mad(p, x, 0x1.1429ffd1f3c4dp-1);
    p = __ir_mad(p, x, 0x1.2bd7609fd4ed6p0);
    p = __ir_mad(p, x, 0x1.0470591de2c28p1);
    p = __ir_mad(p, x, 0x1.53524c73cea78p1);
    p = __ir_mad(p, x, 0x1.26bb1bbb55516p1);
    p = __ir_mad(p, x, 0x1p0);
    return p;
}

// (exp(x) - 1 - x) / x^2, from -0.3467 to 0.3467. Error 2^-25.8.
//@
float __expm1_fit(float x) {
    float p = 0x1.6bebfap-10f;
    p = __ir_mad(p, x, 0x1.12279cp-7f);
    p = __ir_mad(p, x, 0x1.555674p-5f);
    p = __ir_mad(p, x, 0x1.5554bp-3f);
    p = __ir_mad(p, x, 0x1.fffffep-2f);
    return p;
}

// (exp(x) - 1 - x) / x^2, from -0.3467 to 0.3467. Error 2^-60.0.
//@
double __expm1_fit(double x) {
    double p = 0x1.1ee88dfe1dcb1p-29;
    p = __ir_mad(p, x, 0x1.af5e96a4b0558p-26);
    p = __ir_mad(p, x, 0x1.27e536371a7c4p-22);
    p = __ir_mad(p, x, 0x1.71ddf86d0a5d1p-19);
    p = __ir_mad(p, x, 0x1.a01a017bba29fp-16);
    p = __ir_mad(p, x, 0x1.a01a01afda354p-13);
    p = __ir_mad(p, x, 0x1.6c16c16c1f0b9p-10);
    p = __ir_mad(p, x, 0x1.111111110f6ccp-7);
    p = __ir_mad(p, x, 0x1.555555555553fp-5);
    p = __ir_mad(p, x, 0x1.5555555555559p-3);
    p = __ir_mad(p, x, 0x1p-1);
    return p;
}

// (log(1 + x) - x) / x^2, from -0.2929 to 0.4143. Error 2^-24.8.
//@
float __log_fit(float x) {
    float p = 0x1.65b016p-4f;
    p = __ir_mad(p, x, -0x1.25016cp-3f);
    p = __ir_mad(p, x, 0x1.31877p-3f);
    p = __ir_mad(p, x, -0x1.535dacp-3f);
    p = __ir_mad(p, x, 0x1.98d29cp-3f);
    p = __ir_mad(p, x, -0x1.000498p-2f);
    p = __ir_mad(p, x, 0x1.5556f4p-2f);
    p = __ir_mad(p, x, -0x1.fffffap-2f);
    return p;
}

// (atanh(s) - s) / s^3, where x = s^2, from 0 to 0.02945. Error 2^-59.1.
//@
double __atanh_fit(double x) {
    double p = 0x1.2f0577996d183p-4;
    p = __ir_mad(p, x, 0x1.39a1bd7380644p-4);
    p = __ir_mad(p, x, 0x1.74663e9bf9831p-4);
    p = __ir_mad(p, x, 0x1.c71c520bcefebp-4);
    p = __ir_mad(p, x, 0x1.24924941ecda2p-3);
    p = __ir_mad(p, x, 0x1.999999997fe1dp-3);
    p = __ir_mad(p, x, 0x1.5555555555592p-2);
    return p;
}

// (atanh(s) - s - s^3 / 3) / s^5, where x = s^2, from 0 to 0.02945. Error 2^-65.8.
//@
double __atanh_rest_fit(double x) {
    double p = 0x1.0e44b3f64d456p-4;
    p = __ir_mad(p, x, 0x1.0f7fb35c24019p-4);
    p = __ir_mad(p, x, 0x1.3b1eee4b61f0ep-4);
    p = __ir_mad(p, x, 0x1.745ce9d74ab3fp-4);
    p = __ir_mad(p, x, 0x1.c71c722d885b7p-4);
    p = __ir_mad(p, x, 0x1.2492492457be5p-3);
    p = __ir_mad(p, x, 0x1.9999999999b31p-3);
    return p;
}

// log2((1 + s) / (1 - s)) / s, where x = s^2, from 0 to 0.02945. Error 2^-30.4.
//@
double __pow_log2_fit(double x) {
    double p = 0x1.ba1aa56c6d107p-2;
    p = __ir_mad(p, x, 0x1.274713ab28094p-1);
    p = __ir_mad(p, x, 0x1.ec70e619e124bp-1);
    p = __ir_mad(p, x, 0x1.7154764e71489p1);
    return p;
}

// 2^x, from -0.5 to 0.5. Error 2^-28.9.
//@
double __pow_exp2_fit(double x) {
    double p = 0x1.41fbcbabf3646p-13;
    p = __ir_mad(p, x, 0x1.5f3e52c5c02b2p-10);
    p = __ir_mad(p, x, 0x1.3b2d4cda64728p-7);
    p = __ir_mad(p, x, 0x1.c6aee88e679eep-5);
    p = __ir_mad(p, x, 0x1.ebfbdc3c4df24p-3);
    p = __ir_mad(p, x, 0x1.62e430af28429p-1);
    p = __ir_mad(p, x, 0x1p0);
    return p;
}

// cbrt(1 + x), from -0.2929 to 0.4143. Error 2^-13.3.
//@
float __cbrt_fit(float x) {
    float p = 0x1.dba856p-5f;
    p = __ir_mad(p, x, -0x1.d6b45p-4f);
    p = __ir_mad(p, x, 0x1.558f6cp-2f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// cbrt(1 + x), from -0.2929 to 0.4143. Error 2^-27.9.
//@
double __cbrt_fit(double x) {
    double p = -0x1.aa735dbf57d15p-7;
    p = __ir_mad(p, x, 0x1.62fc7a697edbcp-6);
    p = __ir_mad(p, x, -0x1.8d7821ca13484p-6);
    p = __ir_mad(p, x, 0x1.ebb23d34783a9p-6);
    p = __ir_mad(p, x, -0x1.50b967db58d1ep-5);
    p = __ir_mad(p, x, 0x1.f9b66b5f7607cp-5);
    p = __ir_mad(p, x, -0x1.c71d46abd1834p-4);
    p = __ir_mad(p, x, 0x1.5555535ad263ep-2);
    p = __ir_mad(p, x, 0x1p0);
    return p;
}

// sin(s) / s, where x = s^2, from 0 to 0.6889. Error 2^-26.7.
//@
float __sin_fit(float x) {
    float p = -0x1.9877d2p-13f;
    p = __ir_mad(p, x, 0x1.1104cap-7f);
    p = __ir_mad(p, x, -0x1.55553ep-3f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// sin(s) / s, where x = s^2, from 0 to 0.6889. Error 2^-56.4.
//@
double __sin_fit(double x) {
    double p = 0x1.5d24e4f823b11p-33;
    p = __ir_mad(p, x, -0x1.ae5cdf6ca9084p-26);
    p = __ir_mad(p, x, 0x1.71de3376d5f8bp-19);
    p = __ir_mad(p, x, -0x1.a01a0199b30a3p-13);
    p = __ir_mad(p, x, 0x1.111111110e517p-7);
    p = __ir_mad(p, x, -0x1.555555555553cp-3);
    p = __ir_mad(p, x, 0x1p0);
    return p;
}

// cos(s), where x = s^2, from 0 to 0.6889. Error 2^-27.5.
//@
float __cos_fit(float x) {
    float p = 0x1.984252p-16f;
    p = __ir_mad(p, x, -0x1.6c0436p-10f);
    p = __ir_mad(p, x, 0x1.555532p-5f);
    p = __ir_mad(p, x, -0x1p-1f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// cos(s), where x = s^2, from 0 to 0.6889. Error 2^-56.6.
//@
double __cos_fit(double x) {
    double p = -0x1.8ef8af941a401p-37;
    p = __ir_mad(p, x, 0x1.1ee86420b2f37p-29);
    p = __ir_mad(p, x, -0x1.27e4f574fa1f7p-22);
    p = __ir_mad(p, x, 0x1.a01a01986501bp-16);
    p = __ir_mad(p, x, -0x1.6c16c16c11732p-10);
    p = __ir_mad(p, x, 0x1.555555555551ep-5);
    p = __ir_mad(p, x, -0x1p-1);
    p = __ir_mad(p, x, 0x1p0);
    return p;
}

// tan(s) / s, where x = s^2, from 0 to 0.6889. Error 2^-28.2.
//@
float __tan_fit(float x, private float *divisor) {
    float p = 0x1.1a4134p-10f;
    p = __ir_mad(p, x, -0x1.c83ac4p-4f);
    p = __ir_mad(p, x, 0x1p0f);
    float q = 0x1.05db92p-6f;
    q = __ir_mad(q, x, -0x1.c76406p-2f);
    q = __ir_mad(q, x, 0x1p0f);
    *divisor = q;
    return p;
}

// tan(s) / s, where x = s^2, from 0 to 0.6889. Error 2^-56.6.
//@
double __tan_fit(double x, private double *divisor) {
    double p = -0x1.2bda9341cc98ap-16;
    p = __ir_mad(p, x, 0x1.c0fe2101f2e79p-9);
    p = __ir_mad(p, x, -0x1.112e323c76adfp-3);
    p = __ir_mad(p, x, 0x1p0);
    double q = 0x1.0bbfae35aa01ep-21;
    q = __ir_mad(q, x, -0x1.4713a0ce33c3ep-12);
    q = __ir_mad(q, x, 0x1.a484335564182p-6);
    q = __ir_mad(q, x, -0x1.ddec6e7390ac5p-2);
    q = __ir_mad(q, x, 0x1p0);
    *divisor = q;
    return p;
}

// (asin(s) - s) / s^3, where x = s^2, from 0 to 0.25. Error 2^-27.4.
//@
float __asin_fit(float x) {
    float p = 0x1.596d26p-5f;
    p = __ir_mad(p, x, 0x1.8c283ap-6f);
    p = __ir_mad(p, x, 0x1.747e4cp-5f);
    p = __ir_mad(p, x, 0x1.3301e4p-4f);
    p = __ir_mad(p, x, 0x1.5555c8p-3f);
    return p;
}

// (asin(s) - s) / s^3, where x = s^2, from 0 to 0.25. Error 2^-55.8.
//@
double __asin_fit(double x) {
    double p = 0x1.056c884ec38b7p-5;
    p = __ir_mad(p, x, -0x1.09d06c8f57da8p-6);
    p = __ir_mad(p, x, 0x1.3ff2d2a3f5854p-6);
    p = __ir_mad(p, x, 0x1.abd2381518242p-8);
    p = __ir_mad(p, x, 0x1.8ec2a23fa6f3cp-7);
    p = __ir_mad(p, x, 0x1.c6fdd08087225p-7);
    p = __ir_mad(p, x, 0x1.1c6be0d57497bp-6);
    p = __ir_mad(p, x, 0x1.6e89f44f5c11ap-6);
    p = __ir_mad(p, x, 0x1.f1c72c3844b63p-6);
    p = __ir_mad(p, x, 0x1.6db6db427cdc8p-5);
    p = __ir_mad(p, x, 0x1.333333336e7c2p-4);
    p = __ir_mad(p, x, 0x1.555555555539p-3);
    return p;
}

// (atan(s) - s) / s^3, where x = s^2, from 0 to 1. Error 2^-25.7.
//@
float __atan_fit(float x) {
    float p = 0x1.7ed35cp-9f;
    p = __ir_mad(p, x, -0x1.0c2caap-6f);
    p = __ir_mad(p, x, 0x1.61fe52p-5f);
    p = __ir_mad(p, x, -0x1.3556eap-4f);
    p = __ir_mad(p, x, 0x1.b4e142p-4f);
    p = __ir_mad(p, x, -0x1.230adep-3f);
    p = __ir_mad(p, x, 0x1.9978f4p-3f);
    p = __ir_mad(p, x, -0x1.5554dcp-2f);
    return p;
}

// (atan(s) - s) / s^3, where x = s^2, from 0 to 1. Error 2^-53.9.
//@
double __atan_fit(double x) {
    double p = -0x1.53e490182449ep-16;
    p = __ir_mad(p, x, 0x1.d3b981ec78d47p-13);
    p = __ir_mad(p, x, -0x1.312953a56eafcp-10);
    p = __ir_mad(p, x, 0x1.f96b72d8c676ap-9);
    p = __ir_mad(p, x, -0x1.2cf6c34170617p-7);
    p = __ir_mad(p, x, 0x1.162bc428560a1p-6);
    p = __ir_mad(p, x, -0x1.a72625e7a0ab9p-6);
    p = __ir_mad(p, x, 0x1.1715a4cf51cf4p-5);
    p = __ir_mad(p, x, -0x1.4f44ff391f449p-5);
    p = __ir_mad(p, x, 0x1.7ee3e51c798d1p-5);
    p = __ir_mad(p, x, -0x1.ad32b3cdecb48p-5);
    p = __ir_mad(p, x, 0x1.e178155136feap-5);
    p = __ir_mad(p, x, -0x1.11089ccdcc893p-4);
    p = __ir_mad(p, x, 0x1.3b12b2e058687p-4);
    p = __ir_mad(p, x, -0x1.745d02300b923p-4);
    p = __ir_mad(p, x, 0x1.c71c709e06c2p-4);
    p = __ir_mad(p, x, -0x1.2492491fa19dcp-3);
    p = __ir_mad(p, x, 0x1.99999999840dfp-3);
    p = __ir_mad(p, x, -0x1.555555555544cp-2);
    return p;
}

// (sinh(s) - s) / s^3, where x = s^2, from 0 to 4. Error 2^-29.3.
//@
float __sinh_fit(float x) {
    float p = 0x1.cf4802p-26f;
    p = __ir_mad(p, x, 0x1.70c2e4p-19f);
    p = __ir_mad(p, x, 0x1.a0228cp-13f);
    p = __ir_mad(p, x, 0x1.1110f4p-7f);
    p = __ir_mad(p, x, 0x1.555556p-3f);
    return p;
}

// (sinh(s) - s) / s^3, where x = s^2, from 0 to 4. Error 2^-55.8.
//@
double __sinh_fit(double x) {
    double p = 0x1.3dc07592d13p-57;
    p = __ir_mad(p, x, 0x1.94b39274b3f26p-49);
    p = __ir_mad(p, x, 0x1.ae8169733f32dp-41);
    p = __ir_mad(p, x, 0x1.61245b41bc13p-33);
    p = __ir_mad(p, x, 0x1.ae64569384145p-26);
    p = __ir_mad(p, x, 0x1.71de3a55436b6p-19);
    p = __ir_mad(p, x, 0x1.a01a01a01a5f8p-13);
    p = __ir_mad(p, x, 0x1.111111111110bp-7);
    p = __ir_mad(p, x, 0x1.5555555555555p-3);
    return p;
}

// erf(s) / s, where x = s^2, from 0 to 15.37. Error 2^-24.2.
//@
float __erf_fit(float x, private float *divisor) {
    float p = 0x1.132822p-19f;
    p = __ir_mad(p, x, 0x1.2ab91p-12f);
    p = __ir_mad(p, x, 0x1.ed9352p-9f);
    p = __ir_mad(p, x, 0x1.b01e82p-5f);
    p = __ir_mad(p, x, 0x1.85f49cp-3f);
    p = __ir_mad(p, x, 0x1.20dd74p0f);
    float q = 0x1.3f894ep-15f;
    q = __ir_mad(q, x, 0x1.30c186p-10f);
    q = __ir_mad(q, x, 0x1.ea83fap-7f);
    q = __ir_mad(q, x, 0x1.d364bap-4f);
    q = __ir_mad(q, x, 0x1.01104ap-1f);
    q = __ir_mad(q, x, 0x1p0f);
    *divisor = q;
    return p;
}

// erf(s) / s, where x = s^2, from 0 to 1. Error 2^-54.6.
//@
double __erf_fit(double x) {
    double p = -0x1.abae42f0b2a13p-31;
    p = __ir_mad(p, x, 0x1.d71b0c3c1d9p-27);
    p = __ir_mad(p, x, -0x1.5c072663115fap-23);
    p = __ir_mad(p, x, 0x1.b97fd3bbbb2ecp-20);
    p = __ir_mad(p, x, -0x1.f4ca4d6b652fap-17);
    p = __ir_mad(p, x, 0x1.f9a2baa8ae20cp-14);
    p = __ir_mad(p, x, -0x1.c02db03dd2e37p-11);
    p = __ir_mad(p, x, 0x1.565bccf92b0c6p-8);
    p = __ir_mad(p, x, -0x1.b82ce311fa928p-6);
    p = __ir_mad(p, x, 0x1.ce2f21a040d15p-4);
    p = __ir_mad(p, x, -0x1.812746b0379bdp-2);
    p = __ir_mad(p, x, 0x1.20dd750429b6dp0);
    return p;
}

// erfc(x) exp(x^2), from 0 to 10.1. Error 2^-22.5.
//@
float __erfc_fit(float x, private float *divisor) {
    float p = 0x1.bf603ep-20f;
    p = __ir_mad(p, x, 0x1.50853ap-4f);
    p = __ir_mad(p, x, 0x1.bbf3e2p-2f);
    p = __ir_mad(p, x, 0x1.ee6d58p-1f);
    p = __ir_mad(p, x, 0x1p0f);
    float q = 0x1.2a714p-3f;
    q = __ir_mad(q, x, 0x1.88af24p-1f);
    q = __ir_mad(q, x, 0x1.cbea2cp0f);
    q = __ir_mad(q, x, 0x1.0c09dp1f);
    q = __ir_mad(q, x, 0x1p0f);
    *divisor = q;
    return p;
}

// erfc(x) exp(x^2), from 0 to 27.3. Error 2^-52.3.
//@
double __erfc_fit(double x, private double *divisor) {
    double p = 0x1.027a0cf07ac1bp-14;
    p = __ir_mad(p, x, 0x1.343d75552ade3p-10);
    p = __ir_mad(p, x, 0x1.67a5aadedaf76p-7);
    p = __ir_mad(p, x, 0x1.09a8d9d8f4d07p-4);
    p = __ir_mad(p, x, 0x1.0fcadc7315f6fp-2);
    p = __ir_mad(p, x, 0x1.8e12494f77ca2p-1);
    p = __ir_mad(p, x, 0x1.a1641a08f3489p0);
    p = __ir_mad(p, x, 0x1.2f6172e931f26p1);
    p = __ir_mad(p, x, 0x1.182bd7e61b6fbp1);
    p = __ir_mad(p, x, 0x1p0);
    double q = 0x1.ca235c6419d27p-14;
    q = __ir_mad(q, x, 0x1.112bafc7e8299p-9);
    q = __ir_mad(q, x, 0x1.3f9faff97acfbp-6);
    q = __ir_mad(q, x, 0x1.db233b75b0081p-4);
    q = __ir_mad(q, x, 0x1.eba4d6145e98fp-2);
    q = __ir_mad(q, x, 0x1.6f3ac0a498595p0);
    q = __ir_mad(q, x, 0x1.8ec8d1c3f8d9fp1);
    q = __ir_mad(q, x, 0x1.3572fb69045bap2);
    q = __ir_mad(q, x, 0x1.473f53922c776p2);
    q = __ir_mad(q, x, 0x1.a89a9268304a3p1);
    q = __ir_mad(q, x, 0x1p0);
    *divisor = q;
    return p;
}

// (1 / gamma(1 + x) - 1) / x, from -0.5 to 0.5. Error 2^-54.4.
//@
double __gamma_fit(double x) {
    double p = 0x1.53abc9def1c97p-28;
    p = __ir_mad(p, x, 0x1.53c8dfd1f06c7p-28);
    p = __ir_mad(p, x, -0x1.b95bca62f606cp-23);
    p = __ir_mad(p, x, 0x1.30458aa39b566p-20);
    p = __ir_mad(p, x, -0x1.4fb0923071004p-20);
    p = __ir_mad(p, x, -0x1.51cef8417d9b7p-16);
    p = __ir_mad(p, x, 0x1.0c8a7a290e72bp-13);
    p = __ir_mad(p, x, -0x1.c364fcd835319p-13);
    p = __ir_mad(p, x, -0x1.317112d2dad0dp-10);
    p = __ir_mad(p, x, 0x1.d919c52728b66p-8);
    p = __ir_mad(p, x, -0x1.3b4af2847be39p-7);
    p = __ir_mad(p, x, -0x1.59af103c333ep-5);
    p = __ir_mad(p, x, 0x1.5512320b43f8ep-3);
    p = __ir_mad(p, x, -0x1.5815e8fa2706ep-5);
    p = __ir_mad(p, x, -0x1.4fcf4026afa2ep-1);
    p = __ir_mad(p, x, 0x1.2788cfc6fb619p-1);
    return p;
}

// s (log(gamma(s)) - (s - 1/2) log(s) + s - log(2 pi) / 2), where x = 1 / s^2, from 0 to 0.006944. Error 2^-58.6.
//@
double __stirling_fit(double x) {
    double p = 0x1.a6e28b1736a94p-11;
    p = __ir_mad(p, x, -0x1.37f3306a6cc8cp-11);
    p = __ir_mad(p, x, 0x1.a019e8add011p-11);
    p = __ir_mad(p, x, -0x1.6c16c16a1e7aep-9);
    p = __ir_mad(p, x, 0x1.555555555553fp-4);
    return p;
}

// 2^x, from 0 to 1. Error 2^-23.3.
//@
float __native_exp2_fit(float x) {
    float p = 0x1.e974eep-10f;
    p = __ir_mad(p, x, 0x1.277858p-7f);
    p = __ir_mad(p, x, 0x1.c91ce6p-5f);
    p = __ir_mad(p, x, 0x1.ebdb56p-3f);
    p = __ir_mad(p, x, 0x1.62e4bap-1f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// log2(1 + x) / x, from -0.2929 to 0.4143. Error 2^-19.8.
//@
float __native_log2_fit(float x) {
    float p = 0x1.5f6b4cp-3f;
    p = __ir_mad(p, x, -0x1.13c754p-2f);
    p = __ir_mad(p, x, 0x1.2ecd48p-2f);
    p = __ir_mad(p, x, -0x1.6fff4p-2f);
    p = __ir_mad(p, x, 0x1.ec295ep-2f);
    p = __ir_mad(p, x, -0x1.71569p-1f);
    p = __ir_mad(p, x, 0x1.71548ep0f);
    return p;
}

// sin(s) / s, where x = s^2, from 0 to 2.496. Error 2^-25.2.
//@
float __native_sin_fit(float x) {
    float p = 0x1.5d8194p-19f;
    p = __ir_mad(p, x, -0x1.9f6bfp-13f);
    p = __ir_mad(p, x, 0x1.110ebep-7f);
    p = __ir_mad(p, x, -0x1.55554cp-3f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// cos(s), where x = s^2, from 0 to 2.496. Error 2^-23.6.
//@
float __native_cos_fit(float x) {
    float p = 0x1.84d484p-16f;
    p = __ir_mad(p, x, -0x1.6b346ep-10f);
    p = __ir_mad(p, x, 0x1.554f86p-5f);
    p = __ir_mad(p, x, -0x1.ffffdp-2f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// 2^x, from 0 to 1. Error 2^-13.5.
//@
float __short_exp2_fit(float x) {
    float p = 0x1.3baa96p-4f;
    p = __ir_mad(p, x, 0x1.d23794p-3f);
    p = __ir_mad(p, x, 0x1.63e658p-1f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// log2(1 + x) / x, from -0.2929 to 0.4143. Error 2^-14.3.
//@
float __short_log2_fit(float x) {
    float p = 0x1.04d498p-2f;
    p = __ir_mad(p, x, -0x1.9045c4p-2f);
    p = __ir_mad(p, x, 0x1.f0f532p-2f);
    p = __ir_mad(p, x, -0x1.70ec96p-1f);
    p = __ir_mad(p, x, 0x1.715142p0f);
    return p;
}

// sin(s) / s, where x = s^2, from 0 to 0.6889. Error 2^-18.5.
//@
float __short_sin_fit(float x) {
    float p = 0x1.0ad852p-7f;
    p = __ir_mad(p, x, -0x1.553fe4p-3f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// cos(s), where x = s^2, from 0 to 0.6889. Error 2^-15.5.
//@
float __short_cos_fit(float x) {
    float p = 0x1.4a424ep-5f;
    p = __ir_mad(p, x, -0x1.ffb12ep-2f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// (1 - x)^(4/5), from 0 to 0.7. Error 2^-22.5.
//@
float __from_srgb_fit(float x) {
    float p = -0x1.9680c4p-3f;
    p = __ir_mad(p, x, 0x1.b051f4p-2f);
    p = __ir_mad(p, x, -0x1.a626cep-2f);
    p = __ir_mad(p, x, 0x1.8a25d6p-3f);
    p = __ir_mad(p, x, -0x1.33a99ep-4f);
    p = __ir_mad(p, x, -0x1.7bce74p-6f);
    p = __ir_mad(p, x, -0x1.4a578ap-4f);
    p = __ir_mad(p, x, -0x1.999772p-1f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}

// (1 - x)^(5/3), from 0 to 0.764. Error 2^-17.5.
//@
float __to_srgb_fit(float x) {
    float p = 0x1.4b715ep-4f;
    p = __ir_mad(p, x, -0x1.fd812ap-4f);
    p = __ir_mad(p, x, 0x1.e0dd14p-4f);
    p = __ir_mad(p, x, 0x1.cf83b2p-6f);
    p = __ir_mad(p, x, 0x1.1f23ap-1f);
    p = __ir_mad(p, x, -0x1.aabd26p0f);
    p = __ir_mad(p, x, 0x1p0f);
    return p;
}
